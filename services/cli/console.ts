import { readFile } from "node:fs/promises";
import { administeredBy, roleOf } from "../../cells/policy/people.ts";
import { userSchema } from "../../cells/policy/words.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { UsageError } from "../config/usage-error.ts";
import { cachesEmptied } from "../keys/api-keys.ts";
import { findMember } from "../keys/members.ts";
import { linkMinutes, makeLink } from "../signin/sign-ins.ts";
import type { AdminRole } from "../store/keys.ts";
import { withCell } from "./cell.ts";
import { type CellOption, configOf } from "./home.ts";
import { print, say } from "./output.ts";

type Options = CellOption & { user?: string; role?: AdminRole; signOut?: string };

export async function openConsole(options: Options): Promise<void> {
  const config = { ...(await configOf(options)), logLevel: "error" as const };
  const { user, role = user === undefined ? "operator" : null, signOut } = options;
  if (signOut !== undefined) {
    const ended = await withCell(config, async ({ get }) => (await get("store")).endSignIns(signOut));
    await cachesEmptied();
    return say(`Sign-ins and links ended: ${ended}.`);
  }
  if (user !== undefined && !userSchema.safeParse(user).success)
    throw new UsageError("--user takes 1 to 254 printable characters.");
  const url = config.http.publicUrl ?? (await readFile(dataFolderOf(config).address, "utf8").catch(() => ""));
  if (!url) throw new Error("The cell is not running. Start it with `cloister up` or `cloister serve`.");
  await withCell(config, async ({ get }) => {
    const policy = (await get("policy")).current;
    const named = user !== undefined && (role || roleOf(policy, { user }) || administeredBy(policy, { user })[0]);
    const who = { user: named ? user : findMember(policy, { user }).user, role };
    print(await makeLink(await get("store"), url, who));
    say(`It signs ${who.user} in${role ? ` as an ${role}` : ""}, once, within ${linkMinutes} minutes.`);
  });
}
