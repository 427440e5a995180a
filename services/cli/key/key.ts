import { userSchema } from "../../../cells/policy/words.ts";
import type { Who } from "../../../cells/turn/site.ts";
import { UsageError } from "../../config/usage-error.ts";
import { cachesEmptied, idOfKey, stateOf } from "../../keys/api-keys.ts";
import { findMember } from "../../keys/members.ts";
import { dayOf } from "../../quota/periods.ts";
import type { AdminRole } from "../../store/keys.ts";
import { withCell } from "../cell.ts";
import { type CellOption, configOf } from "../home.ts";
import { countOf } from "../numbers.ts";
import { print, printJson, say } from "../output.ts";
import { table } from "../table.ts";

type Wanted = Partial<Who> & { role?: AdminRole; agent?: string; days?: string };

export async function create(options: CellOption & Wanted & { json?: true }): Promise<void> {
  const { agent, role, user = role } = options;
  const days = countOf("--days", options.days);
  if (!user || !(role ?? options.workspace)) throw new UsageError("A key needs --user and --workspace, or --role.");
  if (!userSchema.safeParse(user).success) throw new UsageError("--user takes 1 to 254 printable characters.");
  if (agent !== undefined && !(await import("../../gateway/take-turn.ts")).tagShape.test(agent))
    throw new UsageError("--agent takes up to 128 letters, digits and any of . _ : @ -");
  await withCell({ ...(await configOf(options)), logLevel: "error" }, async ({ get }) => {
    const fabric = await get("fabric");
    if (fabric) await get("policy");
    if (fabric?.state === "expelled") throw fabric.refusal;
    const who = role ? { user, role } : findMember((await get("policy")).current, options);
    const key = await (await get("keys")).create({ ...who, agent, lifetimeMs: days && days * 86_400_000 });
    await fabric
      ?.announceKey(idOfKey(key))
      .catch(({ message }: Error) =>
        say(`${message} The key works on this cell, and on the others once it can tell them.`),
      );
    if (options.json) printJson({ key, id: idOfKey(key), ...who });
    else print(key);
  });
}

export async function revoke(keyOrId: string, options: CellOption): Promise<void> {
  const id = idOfKey(keyOrId.trim());
  await withCell({ ...(await configOf(options)), logLevel: "error" }, async ({ get }) => {
    const fabric = await get("fabric");
    // This cell may not have been serving when another made the key.
    await fabric?.keys.fetch(id).catch(() => {});
    if (!(await (await get("store")).revokeKey(id)))
      throw new Error("This cell has no such key. `cloister key list` shows their ids.");
    await fabric?.announceKey(id).catch(({ message }: Error) => {
      throw new Error(`Revoked ${id} on this cell only, until it can tell the others. ${message}`);
    });
    await cachesEmptied();
  });
  say(`Revoked ${id}.`);
}

export async function list(options: CellOption & { json?: true }): Promise<void> {
  const keys = await withCell(await configOf(options), async ({ get }) => (await get("store")).listKeys());
  if (options.json) return printJson({ keys: keys.map(({ hash: _, ...key }) => key) });
  const rows = keys.map((key) => [
    key.id,
    key.role ? `(${key.role})` : key.workspace,
    key.user,
    key.agent ?? "",
    dayOf(key.createdAtMs),
    stateOf(key) === "valid" && key.expiresAtMs ? `valid until ${dayOf(key.expiresAtMs)}` : stateOf(key),
  ]);
  print(table([["ID", "WORKSPACE", "USER", "AGENT", "CREATED", "STATE"], ...rows]));
}
