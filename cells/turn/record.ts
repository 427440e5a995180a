import { rulesVersion } from "../policy/route.ts";
import { partsOf } from "../proof/policy-parts.ts";
import type { Outcome, Receipt } from "../proof/receipt.ts";
import { receiptType, statementType } from "../proof/type-names.ts";
import { Fault, type Notice, type NoticeCode, noticeKinds, noticeOf } from "./notice.ts";
import type { JournalEntry } from "./ports.ts";
import type { Charge } from "./quota.ts";
import { plainName } from "./site.ts";
import type { Turn } from "./turn.ts";

/** Puts the turn on disk as it would stand if the cell died now. It would then be charged what it had used and reserved. */
export async function openRecord(turn: Turn, reserved?: Charge): Promise<void> {
  await turn.cell.journal.open(entryOf(turn, "crashed", null, reserved && sum(turn, reserved)));
  turn.record = "open";
}

function sum({ usage, costMicros }: Charge, more: Charge): Charge {
  const [inputTokens, outputTokens] = [
    usage.inputTokens + more.usage.inputTokens,
    usage.outputTokens + more.usage.outputTokens,
  ];
  return { usage: { ...usage, inputTokens, outputTokens }, costMicros: costMicros + more.costMicros };
}

/** Writes the receipt. If that fails the turn has failed, whatever the model said, and this throws why. */
export async function closeRecord(turn: Turn, outcome: Outcome, code: NoticeCode | null = null): Promise<void> {
  const { journal, observer } = turn.cell;
  const wasOpen = turn.record === "open";
  try {
    await journal.close(entryOf(turn, outcome, code));
  } catch (error) {
    if (wasOpen) journal.closeLater(entryOf(turn, "failed", "internal"));
    turn.record = "lost";
    observer.ended(turn, "failed", "internal");
    throw error;
  }
  turn.record = "closed";
  observer.ended(turn, outcome, code);
}

/** Ends a turn that did not complete, and returns what its caller is told. It never throws. */
export async function recordFailure(turn: Turn, error: unknown): Promise<Notice> {
  const { signal } = turn.caller;
  // The cell cuts a turn short with a fault as the reason; any other abort is the caller leaving.
  const cause: unknown = signal.aborted ? signal.reason : error;
  const left = signal.aborted && !(cause instanceof Fault);
  const told = noticeOf(cause);
  if (!left && !(cause instanceof Fault)) turn.cell.observer.unexpected(cause);
  try {
    if (turn.record === "closed" || turn.record === "lost") return told;
    if (left) await closeRecord(turn, "aborted");
    else if (noticeKinds[told.code].countedOnly && reachedNoModel(turn)) await countOnly(turn, told.code);
    else await closeRecord(turn, outcomeOf(turn, told), told.code);
    return told;
  } catch (unrecorded) {
    return noticeOf(unrecorded);
  }
}

/** A turn that went to a vendor or a tool, or had an answer, is never recorded as refused: that would read as if nothing had happened. */
function outcomeOf({ record, decisions, council, uplink }: Turn, { code }: Notice): Outcome {
  const relayed = decisions.some(
    (each) =>
      each.kind === "gate" ||
      (each.kind === "route" && each.attempts.some(({ redactions, result }) => redactions || result === "answered")),
  );
  return code === "internal" ||
    council?.members?.length ||
    uplink?.sent ||
    (record === "open" && (relayed || noticeKinds[code].status >= 500))
    ? "failed"
    : "refused";
}

function reachedNoModel({ decisions }: Turn): boolean {
  return decisions.every(
    (each) =>
      each.kind === "admission" ||
      (each.kind === "route" &&
        each.attempts.every(({ result }) => result === "overloaded" || result === "rate_limited")),
  );
}

async function countOnly(turn: Turn, code: NoticeCode): Promise<void> {
  if (turn.record === "open") await turn.cell.journal.discard(turn.id);
  turn.record = "lost";
  turn.cell.observer.ended(turn, "refused", code);
}

function entryOf(
  turn: Turn,
  outcome: Outcome,
  notice: NoticeCode | null,
  { usage, costMicros }: Charge = turn,
): JournalEntry {
  const { id, cell, caller, policy, output } = turn;
  const { principal, agent = "", session = "" } = caller;
  const organization = policy.workspaces.get(principal.workspace)?.organization ?? null;
  const input = turn.input ?? cell.saltedDigest("");
  const subject = [{ name: "input", digest: { sha256: input.sha256 } }];
  if (output) subject.push({ name: "output", digest: { sha256: output.sha256 } });
  const receipt: Receipt = {
    _type: statementType,
    subject,
    predicateType: receiptType,
    predicate: {
      id,
      cell: cell.id,
      rules: rulesVersion,
      policyDigest: policy.digest,
      policyRoot: partsOf(policy).root,
      earlierPolicies: turn.earlierPolicies,
      organization,
      workspace: principal.workspace,
      principal: principal.id,
      key: caller.key,
      via: caller.via,
      forwardedBy: caller.forwardedBy?.cell,
      startedAtMs: turn.startedAtMs,
      endedAtMs: outcome === "crashed" ? null : cell.nowMs(),
      labelSources: turn.labelSources,
      session: turn.session,
      council: turn.council,
      uplink: turn.uplink,
      conducted: turn.conducted,
      bound: turn.bound.length > 0 ? turn.bound : undefined,
      taints: turn.taints.length > 0 ? turn.taints : undefined,
      withheld: turn.withheld || undefined,
      decisions: turn.decisions,
      outcome,
      notice,
      usage,
      costMicros,
    },
  };
  const { workspace, user } = principal;
  return {
    id,
    atMs: turn.startedAtMs,
    principal: principal.id,
    outcome,
    statement: JSON.stringify(receipt),
    salts: output ? `${input.salt} ${output.salt}` : input.salt,
    account: {
      organization: organization ?? "",
      workspace,
      user,
      key: caller.key ?? "",
      agent,
      session,
      model: plainName(turn.candidate?.model ?? ""),
    },
    usage,
    costMicros,
  };
}
