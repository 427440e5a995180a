import { X509Certificate } from "node:crypto";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import type { CellConfig } from "../config/cell-schema.ts";
import { type Listen, parseListen } from "../config/listen.ts";
import { readTextFile } from "../config/text-file.ts";
import { UsageError } from "../config/usage-error.ts";

/** Signing fills in defaults, which makes a policy of 8 MB larger. */
export const maxRequestMb = 16;

export type AdminConfig = NonNullable<CellConfig["admin"]>;

export type Listener = Listen & { tls?: { cert: string; key: string; clientCa: string | undefined } };

/** Holds the address where this machine reaches the running cell's admin API. */
export function addressFileOf({ cell }: CellConfig): string {
  return join(cell.dataDir, "admin-address");
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|::1)$/i.test(host);
}

/** Reads and checks the listener's files. Throws a `UsageError`. */
export async function loadListener({ listen: written, tls }: AdminConfig): Promise<Listener> {
  const listen = parseListen(written) as Listen;
  if (!tls) {
    if (isLoopback(listen.host)) return listen;
    throw new UsageError(`admin.listen is ${written}, beyond loopback, so it needs admin.tls with a cert and a key.`);
  }
  const pair = { cert: await readTextFile(tls.cert, 1), key: await readTextFile(tls.key, 1) };
  const clientCa = tls.clientCa && (await readTextFile(tls.clientCa, 1));
  checkPem(`admin.tls: ${tls.cert} and ${tls.key} are not a PEM certificate and its key`, () => [
    new X509Certificate(pair.cert),
    createSecureContext(pair),
  ]);
  // Node.js skips an authority that it cannot read, and would then turn every client away without a word.
  if (clientCa !== undefined)
    checkPem(`admin.tls: ${tls.clientCa} is not a PEM certificate`, () => new X509Certificate(clientCa));
  return { ...listen, tls: { ...pair, clientCa } };
}

export function checkPem<Parsed>(problem: string, parse: () => Parsed): Parsed {
  try {
    return parse();
  } catch (error) {
    throw new UsageError(`${problem} (${(error as Error).message}).`);
  }
}
