import { explain, explainRefusal } from "../policy/explain.ts";
import { inWords } from "../tools/gate.ts";
import type { Attempt, Decision, Receipt } from "./receipt.ts";
import { receiptType } from "./type-names.ts";
import type { Verified } from "./verify.ts";

const utc = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium", timeZone: "UTC" });

const sources = {
  floor: "the workspace's floor",
  declared: "the caller",
  marking: "a marking in the text",
  value: "a kind of value in it",
  session: "its session",
  document: "a document",
  note: "a note",
  tool: "a tool's result",
};

const endings = {
  completed: "The turn completed.",
  waiting: "The turn stopped to wait for a person.",
  refused: "The turn was refused.",
  failed: "The turn failed.",
  aborted: "The caller left before the turn ended.",
  crashed: "The cell stopped before the turn ended.",
};

/** What a verified statement says, a sentence for each step. */
export function storyOf({ statement, origin, index, logSize }: Verified): string[] {
  const place = `${statement.predicate.id} is leaf ${index} of ${logSize} in the signed log ${origin}.`;
  if (statement.predicateType === receiptType) return [place, ...turnStory(statement.predicate)];
  const { action, atMs } = statement.predicate;
  return [place, `At ${utc.format(atMs)} UTC the cell recorded ${action} of ${statement.subject[0]?.name}.`];
}

function turnStory(turn: Receipt["predicate"]): string[] {
  const { inputTokens, outputTokens } = turn.usage;
  const labelled = turn.labelSources.map(({ source, label }) => `${label} by ${sources[source]}`);
  return [
    `At ${utc.format(turn.startedAtMs)} UTC principal ${turn.principal} asked in workspace ${turn.workspace}, through ${turn.via}.`,
    ...(turn.forwardedBy ? [`It was sent to the cell ${turn.forwardedBy}, which forwarded it.`] : []),
    `It was labelled ${labelled.join(", then ")}, under policy ${turn.policyDigest.slice(0, 12)}.`,
    ...(turn.bound
      ? [`It was given: ${turn.bound.map(({ kind, id, label }) => `${kind} ${id} (${label})`).join(", ")}.`]
      : []),
    ...(turn.withheld ? [`Spans withheld by the content guard: ${turn.withheld}.`] : []),
    ...turn.decisions.flatMap(decisionStory),
    `${endings[turn.outcome]}${turn.notice ? ` The notice was ${turn.notice}.` : ""}`,
    `It used ${inputTokens} input and ${outputTokens} output tokens.`,
  ];
}

function decisionStory(decision: Decision): string[] {
  if (decision.kind === "gate") {
    const { facts, ruling, result } = decision;
    return [
      `A call to ${facts.tool ?? "an unnamed tool"} was ${ruling.verdict}. ${inWords(ruling.reason)}${result ? ` Its result: ${result}.` : ""}`,
    ];
  }
  const { plan, facts } = decision;
  if (plan.kind === "refused") return [explainRefusal(plan, facts).message];
  const passedOver = plan.passedOver.map(({ model, reason }) => explain(reason, facts, model).message);
  return [...passedOver, ...(decision.kind === "route" ? decision.attempts.flatMap(attemptStory) : [])];
}

function attemptStory({ model, route, modelDigest, result, redactions, masked }: Attempt): string[] {
  if (result === "usage_limit" || result === "rate_limited") return [`${model} was not called, because of a budget.`];
  const did = result === "answered" ? "answered" : result === "started" ? "was called" : `failed with ${result}`;
  const hidden = Object.entries(redactions ?? {}).map(([kind, count]) => `${count} ${kind}`);
  return [
    ...(redactions
      ? [
          `Before the relay, ${hidden.length > 0 ? `these became aliases: ${hidden.join(", ")}` : "no personal data was found"}.`,
        ]
      : []),
    `The ${route === "relay" ? "vendor's" : "local"} model ${model}${modelDigest ? ` (bundle ${modelDigest.slice(0, 12)})` : ""} ${did}.`,
    ...(masked ? [`Values masked in the answer: ${masked}.`] : []),
  ];
}
