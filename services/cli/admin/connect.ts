import { Fault } from "../../../cells/turn/notice.ts";
import { UsageError } from "../../config/usage-error.ts";
import type { CellOption } from "../home.ts";
import { stopSignals } from "../stop-signals.ts";
import { AdminClient, type Endpoint } from "./client.ts";
import { endpointOf, type TlsFiles } from "./endpoint.ts";

export type Target = CellOption & TlsFiles & { url?: string; cell?: string; json?: true };

/** `lasting` is for a command that may run for hours. */
export async function withAdmin<Result>(
  target: Target,
  use: (admin: AdminClient) => Promise<Result>,
  lasting = false,
): Promise<Result> {
  const call = async (endpoint: Endpoint, key: string, signal?: AbortSignal): Promise<Result> => {
    const admin = new AdminClient(endpoint, key, signal);
    try {
      return await use(admin);
    } catch (error) {
      if (!(error instanceof Fault && error.notice.code === "invalid_request")) throw error;
      throw new UsageError(`${error.message}\n${error.notice.recovery}`);
    } finally {
      admin.close();
    }
  };
  if (target.url === undefined) {
    const { withBorrowedKey } = await import("./borrow.ts");
    // Ctrl-C ends the call, so that the key is still revoked.
    return withBorrowedKey(target, lasting, (endpoint, key) => call(endpoint, key, stopSignals().stop));
  }
  const endpoint = await endpointOf(target.url, target);
  const key = process.env.CLOISTER_KEY?.trim() ?? "";
  if (!/^[\x21-\x7e]{1,256}$/.test(key))
    throw new UsageError("--url needs an operator's or auditor's key in CLOISTER_KEY.");
  return call(endpoint, key);
}
