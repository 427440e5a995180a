import type { ModelFacts, RouteFacts, Standing } from "../policy/facts.ts";
import { lower } from "../policy/labels.ts";
import { memberOf, type Person } from "../policy/people.ts";
import type { Policy } from "../policy/policy.ts";
import type { Tier } from "../policy/words.ts";
import { Fault, notice } from "./notice.ts";
import type { Cell } from "./ports.ts";

/** A model as cell.yaml describes it. A null clearance is the policy's lowest label. */
export type ModelListing = Omit<ModelFacts, "enabled" | "clearance"> & { clearance: string | null };

export type Stage = { model: string; threshold: number };

/** What a route needs to know of a cell. It reaches no model, so `cloister why` can have one without any key. */
export type Site = {
  tier: Tier;
  region: string | null;
  clearance: string | null;
  /** In order of preference. */
  catalog: ReadonlyMap<string, { listing: ModelListing; digest?: string | null }>;
  /** Cheapest first. */
  cascade?: readonly Stage[] | undefined;
  loweredBy?: Standing["cell"]["loweredBy"];
};

/** `ceiling` is the clearance of the device that they ask from. */
export type Who = Person & { workspace: string; ceiling?: string | undefined };

/** The member's clearance, or their device's if that is lower. Null for anyone else. */
export function clearanceOf({ labels, workspaces }: Policy, who: Who): string | null {
  const own = memberOf(workspaces.get(who.workspace), who)?.clearance;
  return own === undefined ? null : lower(labels, own, who.ceiling ?? own);
}

export type Wish = Pick<RouteFacts, "purpose" | "needs" | "degrade"> & { model: string; label?: string | undefined };

export type LiveSite = Site & Pick<Cell, "catalog">;

/** The cell as it stands now. It throws where the cell must not serve. */
export function siteOf(cell: Cell, sovereignForwarder = false): LiveSite {
  const refusal = cell.fabric?.refusal() ?? cell.device?.refusal();
  if (refusal) throw refusal;
  const loweredBy = cell.fabric?.cutOff() ? "cut_off" : sovereignForwarder ? "forwarder" : undefined;
  return loweredBy && cell.tier === "full" ? { ...cell, tier: "sovereign", loweredBy } : cell;
}

/** Other cells' models come after the cell's own, and only where the route could reach them. */
export function withLenders(site: LiveSite, { fabric }: Cell, who: Who, wish: Wish): LiveSite {
  const { model } = wish;
  const wanted = model === "auto" || model.includes("@") || site.catalog.get(model)?.listing.route === "relay";
  const lent = fabric && wanted ? fabric.lenders(who, wish) : [];
  if (lent.length === 0) return site;
  return { ...site, catalog: new Map([...site.catalog, ...lent.map((entry) => [entry.listing.name, entry] as const)]) };
}

/** A borrowed model is MODEL@CELL on a route, and MODEL everywhere else. */
export function plainName(model: string): string {
  const at = model.indexOf("@");
  return at < 0 ? model : model.slice(0, at);
}

export function standingOf(site: Omit<Site, "catalog">, policy: Policy, who: Who, label?: string): Standing {
  const workspace = policy.workspaces.get(who.workspace);
  return {
    labels: policy.labels,
    label: label ?? workspace?.floor ?? policy.lowestLabel,
    cell: {
      tier: site.tier,
      region: site.region,
      clearance: site.clearance ?? policy.lowestLabel,
      loweredBy: site.loweredBy,
    },
    workspace: { tier: workspace?.tier ?? "off", pin: workspace?.pin ?? null },
    askerClearance: clearanceOf(policy, who),
  };
}

/** The stages that take the place of the catalog for this wish, if any do. */
export function stagesFor(
  { cascade }: Pick<Site, "cascade">,
  { model, purpose }: Pick<Wish, "model" | "purpose">,
): readonly Stage[] | undefined {
  return model === "auto" && purpose === "chat" && cascade?.length ? cascade : undefined;
}

export function routeFacts(site: Site, policy: Policy, who: Who, wish: Wish): RouteFacts {
  const { model, purpose, needs, degrade } = wish;
  const { enabledModels, relayAttachments = [] } = policy.workspaces.get(who.workspace) ?? {};
  const models: ModelFacts[] = [];
  const staged = stagesFor(site, wish)?.flatMap((stage) => site.catalog.get(stage.model) ?? []);
  for (const { listing } of staged ?? site.catalog.values()) {
    // Only what could answer is a fact of this turn, which keeps a receipt small beside a long catalog.
    const relevant = listing.purpose === purpose && (model === "auto" || listing.route === "local");
    if (!relevant && listing.name !== model) continue;
    models.push({
      ...listing,
      clearance: listing.clearance ?? policy.lowestLabel,
      enabled: enabledModels?.has(plainName(listing.name)) ?? true,
    });
  }
  // A name that the cell does not know is the caller's own text, which must stay out of the receipt.
  const wanted = model === "auto" || site.catalog.has(model) ? model : null;
  const { labels, label, cell, workspace, askerClearance } = standingOf(site, policy, who, wish.label);
  return {
    labels,
    label,
    cell,
    workspace,
    askerClearance,
    relayUpTo: policy.relayUpTo,
    relayAttachments,
    wanted,
    purpose,
    needs,
    degrade,
    models,
  };
}

export function knownLabel({ labels }: Policy, written: string): string {
  const label = written.trim().toLowerCase();
  if (labels.includes(label)) return label;
  throw new Fault(
    notice("invalid_request", `The label must be one of: ${labels.join(", ")}.`, { param: "x-cloister-label" }),
  );
}
