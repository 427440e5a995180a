import { refusalOf, route } from "../policy/route.ts";
import { mayForward, refusalWithAddress } from "./elsewhere.ts";
import { Fault } from "./notice.ts";
import type { Cell } from "./ports.ts";
import { routeFacts, type Site, siteOf, standingOf, type Who } from "./site.ts";

export type Offered = { name: string; runtime: string };

/** Throws unless this cell may hold the asker's content, if only to pass it on. */
export function requireWelcome(cell: Cell, who: Who): void {
  const standing = standingOf(siteOf(cell), cell.policy(), who);
  const reason = refusalOf(standing);
  if (reason && !mayForward(cell, who, reason, standing))
    throw new Fault(refusalWithAddress(cell, who, reason, standing));
}

/** The models that would themselves answer this asker, here or on another cell, asked of the function that routes a turn. */
export function modelsOfferedTo(cell: Cell, who: Who): Offered[] {
  requireWelcome(cell, who);
  const [policy, here] = [cell.policy(), siteOf(cell)];
  const peers = cell.fabric?.inside(who, undefined) ?? [];
  const sites: Site[] = [
    here,
    ...peers.map((peer): Site => (here.tier === "full" ? peer : { ...peer, tier: "sovereign" })),
  ];
  const names = new Set<string>();
  for (const site of sites) {
    for (const [name, { listing }] of site.catalog) {
      const wish = { model: name, purpose: listing.purpose, needs: [], degrade: false };
      if (!names.has(name) && route(routeFacts(site, policy, who, wish)).kind === "routed") names.add(name);
    }
  }
  return Array.from(names, (name) => ({ name, runtime: cell.catalog.get(name)?.runtime ?? "fabric" }));
}
