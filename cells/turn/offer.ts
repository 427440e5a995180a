import { explain } from "../policy/explain.ts";
import { refusalOf, route } from "../policy/route.ts";
import { Fault } from "./notice.ts";
import type { CatalogEntry, Cell } from "./ports.ts";
import { routeFacts, standingOf, type Who } from "./site.ts";

/** The models that would themselves answer this asker, asked of the same function that routes a turn. */
export function modelsOfferedTo(cell: Cell, who: Who): CatalogEntry[] {
  const policy = cell.policy();
  const standing = standingOf(cell, policy, who);
  const refusal = refusalOf(standing);
  if (refusal) throw new Fault(explain(refusal, standing));
  return [...cell.catalog.values()].filter(({ listing: { name, purpose } }) => {
    return route(routeFacts(cell, policy, who, { model: name, purpose, needs: [], degrade: false })).kind === "routed";
  });
}
