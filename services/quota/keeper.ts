import type { Policy, Workspace } from "../../cells/policy/policy.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { movingFault } from "../../cells/workspace/custody.ts";
import type { Allowance } from "../store/allowances.ts";
import type { Store } from "../store/store.ts";
import type { Released } from "./counters.ts";
import { type Answer, type Ask, ask, callCell, type Link, recall, serveCells } from "./lease-calls.ts";
import { accountOf, nameOf } from "./limits.ts";
import { endOf } from "./periods.ts";

/** A holder gets this share of what is free beyond what it asked for, so that most turns need no call. */
const slice = 0.1;

const maxSwaps = 16;

export type KeeperParts = Link & {
  cell: string;
  policy(): Policy;
  /** Whether a workspace, and with it the record of its spending, has yet to arrive here. */
  awaits?: ((workspace: Workspace) => boolean) | undefined;
  store: Pick<Store, "readAllowances" | "swapAllowances">;
};

/** What each holder said to a recall; null if it did not answer. */
type Recalled = Map<string, Released | null>;

/** Leases out the budgets whose home is this cell. All that it knows is in the store, before any holder hears of it. */
export function keepBudgets(parts: KeeperParts): void {
  serveCells(parts, ask, async (request, holder) => {
    const { store } = parts;
    const under = limitOf(parts, request);
    const counter = nameOf(request.counter, request.atMs);
    const endMs = endOf(request.counter.window, request.atMs);
    let recalled: Recalled | undefined;
    for (let swaps = 0; swaps < maxSwaps; swaps++) {
      const seen = await store.readAllowances(counter);
      const { rows, answer } = divide(seen, holder, request, under, recalled);
      if (answer.last && !recalled) {
        const holders = seen.filter(({ cell }) => cell !== holder);
        recalled = await recallFrom(parts, holders, request);
      } else if (await store.swapAllowances({ counter, endMs, seen, rows })) return answer;
    }
    throw new Fault(notice("overloaded", "Too many cells are asking for this budget at once."));
  });
}

/** While a new policy spreads, the lower of the two cells' limits holds. */
function limitOf({ cell, policy, awaits }: KeeperParts, { spender, counter, atMs, limit }: Ask): number {
  const { limits } = accountOf(policy(), spender, true);
  const own = limits.find((each) => nameOf(each, atMs) === nameOf(counter, atMs));
  if (own?.home !== cell) throw new Fault(notice("overloaded", `By its policy, ${cell} keeps no such budget.`));
  const workspace = policy().workspaces.get(spender.workspace);
  if (own.scope !== "organization" && workspace && awaits?.(workspace)) throw movingFault(workspace.id);
  return Math.min(own.amount, limit);
}

async function recallFrom(link: Link, holders: Allowance[], { counter, atMs }: Ask): Promise<Recalled> {
  const answers = holders.map(async ({ cell, revision }) => {
    const released = await callCell(link, cell, recall, { counter, atMs, revision }).catch(() => null);
    return [cell, released] as const;
  });
  return new Map(await Promise.all(answers));
}

/** A row falls only by a recall of its own revision. It passes the limit only to record what is already spent. */
function divide(
  seen: Allowance[],
  holder: string,
  { spent, wanted }: Ask,
  under: number,
  recalled: Recalled | undefined,
): { rows: Allowance[]; answer: Answer } {
  const rows: Allowance[] = [];
  let [others, running] = [0, 0];
  for (const row of seen.filter(({ cell }) => cell !== holder)) {
    const released = recalled?.get(row.cell);
    const allowed =
      released?.revision === row.revision
        ? released.spent + Math.min(released.reserved, Math.max(0, row.allowed - released.spent))
        : row.allowed;
    if (allowed !== row.allowed) rows.push({ ...row, allowed });
    others += allowed;
    if (released !== null) running += Math.max(0, allowed - (released?.spent ?? 0));
  }
  const before = seen.find(({ cell }) => cell === holder) ?? { allowed: 0, revision: 0 };
  const most = Math.max(0, under - others);
  const allowed = Math.min(most, Math.max(before.allowed, wanted + Math.floor(Math.max(0, most - wanted) * slice)));
  // Every answer has a new revision, which voids the recalls that were answered before it.
  const revision = before.revision + 1;
  rows.push({ cell: holder, allowed: Math.max(allowed, before.allowed, spent), revision });
  // Where the others have more than the limit, not all that they give back will be free.
  running = Math.max(0, running - Math.max(0, others - under));
  return { rows, answer: { allowed, revision, under, others, last: allowed < wanted, running } };
}
