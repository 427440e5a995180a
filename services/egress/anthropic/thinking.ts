import type { Sampling } from "../../../cells/turn/model.ts";
import { cannotHonour } from "../failures.ts";
import type { Turn } from "./conversation.ts";

export type Thinking = { thinking?: object; effort?: string; withoutHistory?: true };

const minBudgetTokens = 1024;
const budgets = new Map([
  ["minimal", minBudgetTokens],
  ["low", 2048],
  ["medium", 8192],
  ["high", 16_384],
  ["xhigh", 32_768],
  ["max", 65_536],
]);

/** Models up to Claude 4.5 take only a budget, and those from 4.7 only an effort. */
const takesOnlyEffort = /claude-[a-z]+-(4[-.][7-9]|[5-9])(?!\d)/;
const takesEither = /claude-[a-z]+-4[-.]6(?!\d)/;

export function thinkingFor(sampling: Sampling, model: { id: string; maxTokens: number }, turns: Turn[]): Thinking {
  const { thinkingTokens, reasoningEffort: effort = thinkingTokens ? "medium" : undefined } = sampling;
  if (effort === undefined) return {};
  if (effort === "none") return { thinking: { type: "disabled" }, withoutHistory: true };
  const usual = budgets.get(effort);
  if (!usual) throw cannotHonour("reasoning_effort", `must be one of none, ${[...budgets.keys()].join(", ")}`);
  if (takesOnlyEffort.test(model.id) || (takesEither.test(model.id) && !thinkingTokens)) {
    return { thinking: { type: "adaptive", display: "summarized" }, effort: effort === "minimal" ? "low" : effort };
  }
  if (lostItsThinking(turns)) return { withoutHistory: true };
  // The budget comes out of the answer's limit, so an effort takes half of that at most.
  const budget = Math.max(minBudgetTokens, thinkingTokens ?? Math.min(usual, Math.floor(model.maxTokens / 2)));
  if (budget >= model.maxTokens) throw cannotHonour("max_tokens", `must be above the thinking budget of ${budget}`);
  return { thinking: { type: "enabled", budget_tokens: budget } };
}

/** With a budget, a tool loop under way must begin with its signed thinking. If that is gone, it goes on without. */
function lostItsThinking(turns: Turn[]): boolean {
  const asked = turns.findLastIndex(({ role, blocks }) => role === "user" && blocks[0]?.type !== "tool_result");
  const opening = turns[asked + 1];
  return opening !== undefined && opening.blocks[0]?.type !== "thinking";
}
