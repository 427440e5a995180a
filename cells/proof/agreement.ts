// Replaying shows that a decision follows from its facts. This shows that the facts are the policy's and the root's.
import type { Certificate } from "../fabric/certificate.ts";
import type { Standing } from "../policy/facts.ts";
import { clears } from "../policy/labels.ts";
import { builtInServers, grantFor, matches } from "../tools/grant.ts";
import { plainName } from "../turn/site.ts";
import type { OpenLog } from "./open-log.ts";
import type { OpenPolicy } from "./policy-proof.ts";
import { ProofError } from "./proof-error.ts";
import type { Decision, Receipt } from "./receipt.ts";
import { same } from "./same.ts";

type Turn = Receipt["predicate"];
type Workspace = NonNullable<ReturnType<OpenPolicy["workspaces"]["get"]>>;

/** What clocks may differ by, between a cell and the root. */
const skewMs = 300_000;

function agree(holds: boolean, what: string, source = "the policy"): void {
  if (!holds) throw new ProofError(`The receipt and ${source} differ on ${what}.`);
}

export function checkAgreement(turn: Turn, log: OpenLog, policies: ReadonlyMap<string, OpenPolicy>): void {
  const policyOf = (root: string | undefined): OpenPolicy | undefined => {
    const policy = root === undefined ? undefined : policies.get(root);
    if (root !== undefined && !policy) throw new ProofError("The policy that the receipt names is missing.");
    if (!policy?.version && !log.trustedAsItIs && (turn.decisions.length > 0 || turn.uplink))
      throw new ProofError(
        "The receipt's policy is not signed by the root. If it dates from before the cell joined the fabric, trust the cell's own log key.",
      );
    return policy;
  };
  const last = policyOf(turn.policyRoot);
  agree((last?.digest ?? turn.policyDigest) === turn.policyDigest, "the policy's digest", "the root's signature");
  if (turn.uplink && last)
    agree(
      turn.uplink.facts.relayUpTo === last.general.relayUpTo && same(turn.uplink.facts.labels, last.general.labels),
      "what may be relayed",
    );
  for (const [at, decision] of turn.decisions.entries()) {
    const policy = policyOf(turn.earlierPolicies?.find(({ until }) => at < until)?.root ?? turn.policyRoot);
    if (!policy) continue;
    checkDecision(turn, decision, policy);
    if (policy.version && decision.kind !== "gate") checkPlace(turn, decision.facts, log);
  }
}

function checkDecision(turn: Turn, decision: Decision, policy: OpenPolicy): void {
  const { labels, label } = decision.facts;
  const workspace = policy.workspaces.get(turn.workspace);
  agree(same(labels, policy.general.labels), "the labels");
  if (!workspace) {
    if (decision.kind !== "gate" && decision.facts.askerClearance === null) return;
    throw new ProofError("The policy lacks the part for the receipt's workspace.");
  }
  agree(clears(labels, label, workspace.floor), "the workspace's floor");
  agree(same(decision.kind === "gate" ? decision.facts.pin : decision.facts.workspace.pin, workspace.pin), "the pin");
  if (decision.kind === "gate") {
    if (decision.ruling.verdict === "NET_POSITIVE") checkGrant(decision, policy, workspace);
    return;
  }
  const { askerClearance } = decision.facts;
  agree(decision.facts.workspace.tier === workspace.tier, "the workspace's tier");
  // A device lowers its user's clearance to its own.
  agree(
    askerClearance === null || workspace.clearances.some((each) => clears(decision.facts.labels, each, askerClearance)),
    "the asker's clearance",
  );
  if (decision.kind !== "route") return;
  const { relayUpTo, relayAttachments, models } = decision.facts;
  agree(relayUpTo === policy.general.relayUpTo, "what may be relayed");
  agree(same(relayAttachments, workspace.relayAttachments), "the attachments that may be relayed");
  agree(
    models.every(({ name, enabled }) => enabled === (workspace.models?.includes(plainName(name)) ?? true)),
    "the models that are enabled",
  );
}

function checkGrant(
  { facts, result }: Extract<Decision, { kind: "gate" }>,
  { tools, general }: OpenPolicy,
  workspace: Workspace,
): void {
  const part = tools.get(workspace.id);
  if (!part) throw new ProofError("The policy lacks the part for the workspace's tools.");
  const { tool, labels, label } = facts;
  const callers = result === "handed_over";
  if (tool === null ? callers && part.callerTools === "allow" : tool === "tools.search" && facts.selfHosted && !callers)
    return;
  const grant = tool === null ? undefined : grantFor(part.tools, tool);
  if (!grant || tool === null) throw new ProofError("A tool was allowed that the policy does not grant.");
  const builtIn = !callers && builtInServers.includes(tool.split(".")[0] as string);
  agree(builtIn ? facts.selfHosted : facts.effect === grant.effect, `the effect of ${tool}`);
  agree(
    (builtIn && grant.clearance === null) || clears(labels, grant.clearance ?? workspace.floor, label),
    `the clearance of ${tool}`,
  );
  agree(
    (facts.alwaysAsk || grant.ask !== "always") && (grant.vouches || !facts.vouched),
    `when ${tool} needs a person`,
  );
  agree(!facts.mayLeave || (workspace.tier === "full" && clears(labels, general.relayUpTo, label)), "what may leave");
  agree(
    builtIn || callers || (part.egress?.some((pattern) => matches(pattern, tool)) ?? true),
    "what may leave the clean room",
  );
}

/** A revoked certificate counts too: it is still the root's word for where the cell stood then. */
export function certificatesAt(atMs: number, { certificates }: OpenLog): Certificate[] {
  return certificates.filter(
    ({ issuedAtMs, expiresAtMs }) => issuedAtMs - skewMs <= atMs && atMs <= expiresAtMs + skewMs,
  );
}

export function certifies({ region, clearance }: Certificate, { cell, labels }: Standing): boolean {
  return region === cell.region && (clearance ?? labels[0]) === cell.clearance;
}

function checkPlace({ startedAtMs }: Turn, standing: Standing, log: OpenLog): void {
  // The cell may have run alone under the very policy that the root signed later.
  if (log.trustedAsItIs && log.certificates.every(({ issuedAtMs }) => startedAtMs < issuedAtMs)) return;
  const inForce = certificatesAt(startedAtMs, log);
  if (inForce.length === 0) throw new ProofError("The cell has no certificate for the time of the receipt.");
  agree(
    inForce.some((each) => certifies(each, standing)),
    "the cell's region or clearance",
    "the cell's certificate",
  );
}
