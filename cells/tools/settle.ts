import { clears } from "../policy/labels.ts";
import { memberOf } from "../policy/people.ts";
import { Fault, notice } from "../turn/notice.ts";
import type { Principal } from "../turn/turn.ts";
import type { Welcome } from "../workspace/welcome.ts";
import { canonical } from "./arguments.ts";
import type { HumanDecision, Reply } from "./decision.ts";

export function maySee(decision: HumanDecision, who: Principal, welcome: Welcome): boolean {
  const involved = decision.principal === who.id || isApprover(decision, who, welcome);
  return (
    decision.workspace === who.workspace &&
    involved &&
    clears(welcome.policy.labels, welcome.member.clearance, decision.label)
  );
}

/** The arguments may hold the raw data of the asker's party, so in a clean room nobody of another is shown them. */
function isApprover(
  { approvers, principal, asker, groups }: HumanDecision,
  who: Principal,
  { member, workspace }: Welcome,
): boolean {
  return (
    principal !== who.id &&
    memberOf(workspace, { user: asker, groups })?.party === member.party &&
    (approvers ?? []).some((name) => name === who.user || member.groups.includes(name))
  );
}

/** The decision as this person's reply leaves it. It changes nothing but this one record. */
export function settled(
  decision: HumanDecision,
  reply: Reply,
  who: Principal,
  welcome: Welcome,
  nowMs: number,
): HumanDecision {
  const { kind, options, approvers } = decision;
  const { approve, scope } = reply;
  // Anyone may turn down their own call.
  if (approvers && !isApprover(decision, who, welcome) && approve !== false) {
    throw new Fault(
      notice("forbidden", `This needs a second person: ${approvers.join(", ")}.`, {
        recovery: "Ask one of them to decide.",
      }),
    );
  }
  if (
    (reply.tool ?? decision.tool) !== decision.tool ||
    canonical(reply.arguments ?? decision.arguments) !== canonical(decision.arguments)
  )
    throw invalid("A decision holds only for exactly the tool and arguments that were asked about.", "arguments");
  if (scope !== "once" && kind !== "approve") throw invalid("Only an approval can be reused.", "scope");
  if ((kind === "approve" || kind === "review") && approve === undefined)
    throw invalid("Say `approve: true` or `approve: false`.", "approve");
  const answer = reply.answer ?? (approve && decision.binding !== null ? options?.[0] : undefined);
  if (approve !== false && kind !== "approve" && kind !== "review" && answer === undefined)
    throw invalid("This needs an `answer`.", "answer");
  if (approve !== false && options && !options.includes(answer as string))
    throw invalid(`The answer must be one of: ${options.join(", ")}.`, "answer");
  const status = approve === false ? "denied" : kind === "approve" || kind === "review" ? "approved" : "answered";
  const expiresAtMs = nowMs + Math.round(welcome.workspace.assistant.decisionDays * 86_400_000);
  return {
    ...decision,
    status,
    answer,
    scope: kind === "approve" && approve ? scope : undefined,
    decidedBy: who.user,
    expiresAtMs,
  };
}

function invalid(message: string, param: string): Fault {
  return new Fault(notice("invalid_request", message, { param }));
}
