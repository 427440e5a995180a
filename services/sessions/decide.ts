import type { HumanDecision, Reply, ShownDecision } from "../../cells/tools/decision.ts";
import { maySee, settled } from "../../cells/tools/settle.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { welcome } from "../../cells/workspace/welcome.ts";
import { unreadableOf } from "./access.ts";
import type { Runner } from "./runner.ts";

const listedAtOnce = 200;

/** How many decisions for others an approver's list looks through. */
const maxShared = 5000;

export function publicDecision({
  workspace: _w,
  principal: _p,
  groups: _g,
  binding: _b,
  sources: _s,
  ...shown
}: HumanDecision): ShownDecision {
  return shown;
}

/** The asker's own, and those that name them as an approver. Pending ones come first. */
export async function decisionsFor(runner: Runner, who: Principal): Promise<HumanDecision[]> {
  const { store, cell } = runner.parts;
  const standing = welcome(cell, who, "keep");
  const own = await store.listDecisions({ principal: who.id }, { offset: 0, limit: listedAtOnce });
  const theirs: HumanDecision[] = [];
  for (let offset = 0; offset < maxShared && theirs.length < listedAtOnce; offset += listedAtOnce) {
    const page = await store.listDecisions({ shared: who.workspace }, { offset, limit: listedAtOnce });
    theirs.push(...page.filter((each) => each.principal !== who.id && maySee(each, who, standing)));
    if (page.length < listedAtOnce) break;
  }
  const all = [...own.filter((each) => maySee(each, who, standing)), ...theirs];
  const unreadable = await unreadableOf(runner.parts, who, [...new Set(all.flatMap((each) => sourcesFor(each, who)))]);
  const rank = ({ status }: HumanDecision): number => Number(status !== "pending");
  return all
    .filter((each) => !sourcesFor(each, who).some((id) => unreadable.has(id)))
    .sort((one, other) => rank(one) - rank(other) || other.createdAtMs - one.createdAtMs);
}

/** The policy may show a tool's approver what they could not read. A workflow may not. */
function sourcesFor({ principal, tool, sources }: HumanDecision, who: Principal): string[] {
  return principal === who.id || tool === "council.checkpoint" ? sources : [];
}

export async function decisionFor(runner: Runner, who: Principal, id: string): Promise<HumanDecision> {
  const standing = welcome(runner.parts.cell, who, "keep");
  const decision = await runner.parts.store.findDecision(id);
  const lost = decision && (await unreadableOf(runner.parts, who, sourcesFor(decision, who))).size > 0;
  if (decision && !lost && maySee(decision, who, standing)) return decision;
  throw new Fault(
    notice("not_found", "This user has no decision of that id.", { recovery: "GET /v1/decisions lists them." }),
  );
}

/** Records a person's reply, and takes the run up again. The same reply twice is the same as once. */
export async function decide(runner: Runner, who: Principal, id: string, reply: Reply): Promise<HumanDecision> {
  const { store, cell } = runner.parts;
  const asked = await decisionFor(runner, who, id);
  const decision = settled(asked, reply, who, welcome(cell, who, "keep"), cell.nowMs());
  if (await store.settleDecision(decision)) {
    // The sweep takes it up if this cannot.
    await runner.takeUp(decision.session).catch(() => {});
    return decision;
  }
  const now = await decisionFor(runner, who, id);
  if ((["status", "answer", "scope", "decidedBy"] as const).every((key) => now[key] === decision[key])) return now;
  throw new Fault(
    notice("stale_delta", `This decision is ${now.status} already.`, {
      recovery: "GET /v1/decisions lists those that are pending.",
    }),
  );
}
