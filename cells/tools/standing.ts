import { clears, lower } from "../policy/labels.ts";
import type { Workspace } from "../policy/policy.ts";
import { clearanceOf, siteOf } from "../turn/site.ts";
import type { Turn } from "../turn/turn.ts";
import type { GateFacts, Mode } from "./gate.ts";
import { type Effect, type Grant, grantFor, matches } from "./grant.ts";
import type { ServerPlace } from "./servers.ts";

/** A tool inside the cell has an effect of its own. One on a server has only what the policy declares. */
export type Whereabouts = { effect: Effect } | { server: ServerPlace } | undefined;

export function grantOf({ grants, cleanRoom }: Workspace, name: string, where: Whereabouts): Grant | undefined {
  const shut =
    cleanRoom && where && "server" in where && !cleanRoom.egress.tools.some((pattern) => matches(pattern, name));
  return shut ? undefined : grantFor(grants, name);
}

/** The gate's facts as far as the policy gives them, for a valid call that is new, untainted and unapproved. */
export function standingFacts(turn: Turn, mode: Mode, grant: Grant | undefined, where: Whereabouts): GateFacts {
  const { cell, policy, label, caller } = turn;
  const { labels, lowestLabel } = policy;
  const workspace = policy.workspaces.get(caller.principal.workspace);
  const floor = workspace?.floor ?? lowestLabel;
  const ceiling = lower(labels, clearanceOf(policy, caller.principal) ?? lowestLabel, cell.clearance ?? lowestLabel);
  const builtIn = where && "effect" in where ? where : undefined;
  const server = where && "server" in where ? where.server : undefined;
  const declared = grant?.clearance ?? (builtIn ? ceiling : floor);
  return {
    tool: grant?.name ?? null,
    granted: grant !== undefined,
    available: true,
    validArguments: true,
    effect: builtIn?.effect ?? grant?.effect ?? null,
    mode,
    labels,
    label,
    clearance: server ? lower(labels, declared, server.clearance ?? lowestLabel) : declared,
    returns: builtIn ? floor : (grant?.returns ?? declared),
    ceiling,
    selfHosted: server?.selfHosted ?? true,
    mayLeave: siteOf(cell).tier === "full" && workspace?.tier === "full" && clears(labels, policy.relayUpTo, label),
    region: server ? server.region : cell.region,
    pin: workspace?.pin ?? null,
    repeat: false,
    tainted: false,
    alwaysAsk: grant?.ask === "always",
    vouched: false,
    uncertain: false,
    approval: null,
    fault: false,
  };
}
