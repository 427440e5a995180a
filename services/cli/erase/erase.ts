import type { Policy } from "../../../cells/policy/policy.ts";
import { userSchema } from "../../../cells/policy/words.ts";
import { erasureRefusal, isCurrentOn } from "../../../cells/workspace/custody.ts";
import { UsageError } from "../../config/usage-error.ts";
import { remainsOf } from "../../erase/remains.ts";
import type { FabricNode } from "../../fabric/node.ts";
import { cachesEmptied } from "../../keys/api-keys.ts";
import { custodyOf } from "../../moving/parts.ts";
import type { Holdings, Person } from "../../store/erase/subject.ts";
import type { Store } from "../../store/store.ts";
import { withCell } from "../cell.ts";
import { confirm } from "../confirm.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, printJson, say } from "../output.ts";

export async function erase(options: CellOption & Person & { yes?: true; json?: true }): Promise<void> {
  const person = { user: options.user, workspace: options.workspace };
  if (!userSchema.safeParse(person.user).success) throw new UsageError("--user takes 1 to 254 printable characters.");
  const config = { ...(await configOf(options)), logLevel: "error" } as const;
  await withCell(config, async ({ get }) => {
    const [store, fabric, policy] = [await get("store"), await get("fabric"), (await get("policy")).current];
    if (fabric) await requireArrived(store, policy, config.cell.id, person);
    const erased = await store.holdingsOf(person);
    await confirm(`Erase ${person.user} for good? ${describe(erased)}`, options.yes ?? false);
    const keys = await store.shutOut(person);
    await cachesEmptied();
    const { receipt, notVacuumed } = await store.erase(person);
    const remains = remainsOf(config, policy, person, notVacuumed);
    try {
      for (const id of keys) await fabric?.announceKey(id);
    } catch (error) {
      remains.push(`Their keys work on other cells until this one can tell them. ${(error as Error).message}`);
    }
    const otherCells = fabric ? otherCellsOf(fabric, config.cell.id) : [];
    if (options.json) return printJson({ receipt, erased, otherCells, remains });
    print(`${describe(erased)} The log records it as ${receipt}.`);
    for (const sentence of remains) say(sentence);
    if (otherCells.length > 0) say(`Cells share no store. Run this on ${otherCells.join(", ")} too.`);
  });
}

/** Until the move begins, only the policy says that content is on its way here. */
async function requireArrived(store: Store, policy: Policy, self: string, person: Person): Promise<void> {
  for (const workspace of policy.workspaces.values()) {
    const { id, homes } = workspace;
    if (homes.workspace !== self || id !== (person.workspace ?? id)) continue;
    if (!isCurrentOn(self, workspace, await custodyOf(store, id))) throw erasureRefusal(id);
  }
}

function otherCellsOf({ roster }: FabricNode, self: string): string[] {
  return [...new Set(roster.unrevoked().map(({ cell }) => cell))].filter((cell) => cell !== self).sort();
}

function describe({ workspaces, sessions, notes, documents, keys, receipts }: Holdings): string {
  if (workspaces.length + documents === 0) return "This cell holds no sessions, documents or keys under that name.";
  return `What goes from ${workspaces.map((id) => id || "the admin API").join(", ")}: sessions (${sessions}), notes (${notes}), documents (${documents}) with other people's answers from them, keys (${keys}), and the salts of receipts (${receipts}).`;
}
