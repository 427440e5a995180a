import type { Workspace } from "../policy/policy.ts";
import { checkPrompt, taint } from "../turn/guards.ts";
import type { ChatRequest } from "../turn/model.ts";
import { Fault, notice } from "../turn/notice.ts";
import type { Turn } from "../turn/turn.ts";
import { gate, inWords } from "./gate.ts";
import { grantFor } from "./grant.ts";
import { standingFacts } from "./standing.ts";

/** A stateless request is never rewritten. It is looked at only where that can matter: for its tools, or to refuse it. */
export function checkCallersContent(turn: Turn, { messages, tools }: ChatRequest): void {
  if (tools.length === 0 && turn.policy.workspaces.get(turn.caller.principal.workspace)?.promptGuard !== "refuse")
    return;
  const typed: string[] = [];
  for (const { role, parts } of messages) {
    for (const part of parts) {
      if (part.type === "tool_result") taint(turn, "tool");
      else if (part.type === "attachment") taint(turn, "attachment");
      else if (part.type === "text" && role === "user") typed.push(part.text);
    }
  }
  checkPrompt(turn, typed);
}

/** Decides a call to a tool that a stateless caller runs itself, before the caller sees it. No person can be asked. */
export function gateCallerTool(turn: Turn, name: string): void {
  const { grants, callerTools } = turn.policy.workspaces.get(turn.caller.principal.workspace) as Workspace;
  const grant = grantFor(grants, name);
  const facts = standingFacts(turn, "agent", grant, grant ? undefined : { effect: "read" });
  // The caller is given the call and gives its result, so the result's label limits nothing here.
  Object.assign(facts, {
    granted: grant !== undefined || callerTools === "allow",
    returns: turn.label,
    tainted: turn.taints.length > 0,
  });
  const ruling = gate(facts);
  const allowed = ruling.verdict === "NET_POSITIVE";
  turn.decisions.push({ kind: "gate", facts, ruling, result: allowed ? "handed_over" : null });
  if (allowed) return;
  const why = grant ? inWords(ruling.reason) : "The workspace allows only the tools that its policy names.";
  const recovery =
    ruling.reason === "needs_approval"
      ? "Use a session, where a person can be asked."
      : "Ask an operator to grant the tool.";
  throw new Fault(notice("forbidden", `The model called a tool, and the gate refused it. ${why}`, { recovery }));
}
