import { explain } from "../policy/explain.ts";
import { refusalOf, route } from "../policy/route.ts";
import { routeFacts, standingOf } from "./guards.ts";
import { Fault } from "./notice.ts";
import type { CatalogEntry, Cell } from "./ports.ts";
import type { Principal } from "./turn.ts";

/** The models that would themselves answer this principal, asked of the same function that routes a turn. */
export function modelsOfferedTo(cell: Cell, principal: Principal): CatalogEntry[] {
  const standing = standingOf(cell, cell.policy(), principal);
  const refusal = refusalOf(standing);
  if (refusal) throw new Fault(explain(refusal, standing));
  return [...cell.catalog.values()].filter(({ facts: { name, purpose } }) => {
    const plan = route(routeFacts(cell, standing, { model: name, purpose, needs: [] }));
    return plan.kind === "routed" && plan.candidates[0]?.model === name;
  });
}
