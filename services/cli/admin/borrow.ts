import { readFile } from "node:fs/promises";
import { userInfo } from "node:os";
import { userSchema } from "../../../cells/policy/words.ts";
import { addressFileOf } from "../../admin/listener.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import { dataFolderOf } from "../../config/data-folder.ts";
import { UsageError } from "../../config/usage-error.ts";
import { idOfKey } from "../../keys/api-keys.ts";
import { servingLock, tryLock } from "../../store/locks.ts";
import { withCell } from "../cell.ts";
import { type CellOption, configOf } from "../home.ts";
import type { Endpoint } from "./client.ts";
import { endpointOf, type TlsFiles } from "./endpoint.ts";

const briefMs = 15 * 60_000;
const lastingMs = 24 * 3_600_000;

/** Whoever can open a cell's store may operate it, by a key that lasts for one command. */
export async function withBorrowedKey<Result>(
  target: CellOption & TlsFiles,
  lasting: boolean,
  use: (endpoint: Endpoint, key: string) => Promise<Result>,
): Promise<Result> {
  const config = await configOf(target);
  const { admin, cell } = config;
  if (!admin)
    throw new UsageError(
      `The cell ${cell.id} has no admin listener. Add \`admin: { listen: "127.0.0.1:8081" }\` to its cell.yaml, and restart it.`,
    );
  if (admin.tls?.clientCa && !target.cert)
    throw new UsageError("This cell's admin listener asks for a client certificate. Give one with --cert and --key.");
  const endpoint = await endpointOf(
    `${admin.tls ? "https" : "http"}://${await addressOf(config)}`,
    target,
    admin.tls?.cert,
  );
  return withCell({ ...config, logLevel: "error" }, async ({ get }) => {
    const lifetimeMs = lasting ? lastingMs : briefMs;
    const key = await (await get("keys")).create({ role: "operator", user: borrower(), lifetimeMs });
    return use(endpoint, key).finally(async () => (await get("store")).revokeKey(idOfKey(key)));
  });
}

async function addressOf(config: CellConfig): Promise<string> {
  // A cell that was killed has left its address behind, and its port may be another program's by now.
  const idle = config.store ? undefined : tryLock(dataFolderOf(config).locks, servingLock);
  idle?.close();
  const address = !idle && (await readFile(addressFileOf(config), "utf8").catch(() => undefined));
  if (address) return address;
  const { id } = config.cell;
  if (idle || config.store) throw new Error(`The cell ${id} is not running here. Start it with \`cloister serve\`.`);
  throw new Error(
    `The cell ${id} is still starting, or was started before cell.yaml had \`admin\` and needs a restart.`,
  );
}

/** So that the list of keys says whose command it was. */
function borrower(): string {
  try {
    return userSchema.parse(`cli:${userInfo().username}`);
  } catch {
    return "cli";
  }
}
