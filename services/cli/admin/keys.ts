import type { Key } from "../../../proto/cloister/admin/v1/admin_pb.ts";
import { countOf } from "../numbers.ts";
import { print, say } from "../output.ts";
import { type Target, withAdmin } from "./connect.ts";
import { printMessage, printTable, timeOf } from "./print.ts";

type Wanted = { user?: string; workspace?: string; role?: string; agent?: string; days?: string };

export async function create(options: Target & Wanted): Promise<void> {
  const lifetimeSeconds = BigInt((countOf("--days", options.days) ?? 0) * 86_400);
  const answer = await withAdmin(options, (admin) => admin.call("createKey", { ...options, lifetimeSeconds }));
  if (options.json) printMessage(answer);
  else print(answer.key);
  if (answer.warning) say(answer.warning);
}

export async function revoke(key: string, options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("revokeKey", { key }));
  if (options.json) printMessage(answer);
  else say(`Revoked ${answer.id}.`);
  if (answer.warning) throw new Error(answer.warning);
}

export async function list(options: Target): Promise<void> {
  const keys: Key[] = [];
  await withAdmin(options, async (admin) => {
    for (let more = true; more; ) {
      const page = await admin.call("listKeys", {
        cell: options.cell ?? "",
        limit: 1000,
        after: keys.at(-1)?.id ?? "",
      });
      keys.push(...page.keys);
      more = page.more;
    }
  });
  if (options.json) return printMessage({ keys });
  printTable(keys, {
    ID: ({ id }) => id,
    WORKSPACE: ({ role, workspace }) => (role ? `(${role})` : workspace),
    USER: ({ user }) => user,
    AGENT: ({ agent }) => agent,
    CREATED: ({ createdAtMs }) => timeOf(createdAtMs),
    EXPIRES: ({ expiresAtMs }) => (expiresAtMs ? timeOf(expiresAtMs) : ""),
    STATE: ({ state }) => state,
  });
}
