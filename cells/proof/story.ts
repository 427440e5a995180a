import { z } from "zod";
import { explain, explainRefusal } from "../policy/explain.ts";
import { inWords } from "../tools/gate.ts";
import { isConfident } from "./cascade.ts";
import { movedFrom } from "./chain.ts";
import type { Attempt, Decision, Receipt } from "./receipt.ts";
import { receiptType } from "./type-names.ts";
import type { Place, Verified, VerifiedLeaf } from "./verify.ts";

export const utc = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium", timeZone: "UTC" });

const sources = {
  floor: "the workspace's floor",
  declared: "the caller",
  marking: "a marking in the text",
  value: "a kind of value in it",
  session: "its session",
  document: "a document",
  note: "a note",
  knowledge: "an entry of knowledge",
  tool: "a tool's result",
  peer: "another member's words",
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
export function storyOf(verified: Verified): string[] {
  const { origin, logSize, earlier, policies, witnesses, lostIn } = verified;
  const members = "council" in verified.statement.predicate ? verified.statement.predicate.council?.members : undefined;
  const versions = policies.flatMap(({ version }) => version ?? []);
  const cosigners = witnesses.map(({ cell, atMs }) => `${cell} at ${utc.format(atMs)} UTC`);
  return [
    ...(members ? [`This is a council's run, with all ${members.length} turns of its members.`] : []),
    ...(earlier[0] && !members ? [chainStory(earlier[0], earlier.length + 1)] : []),
    ...[...earlier, verified].flatMap((leaf) => [
      `${leaf.statement.predicate.id} is leaf ${leaf.index} of ${logSize} in the signed log ${origin}.`,
      placeStory(leaf),
      ...leafStory(leaf),
    ]),
    ...(policies.length === 0
      ? []
      : [
          versions.length === policies.length
            ? `The facts agree with the policy that the root signed as version ${versions.join(", ")}.`
            : "The facts agree with the policy, for which only the cell's own key vouches.",
        ]),
    cosigners.length > 0
      ? `The log was witnessed by ${cosigners.join(", ")}.`
      : "No other cell has cosigned this checkpoint.",
    ...(lostIn
      ? [
          `At ${utc.format(lostIn.atMs)} UTC the cell was restored from a backup of ${lostIn.size} leaves, which lacked this one. Keep this bundle.`,
        ]
      : []),
  ];
}

function chainStory({ statement }: VerifiedLeaf, length: number): string {
  const before = statement.predicateType === receiptType && movedFrom(statement.predicate);
  return before
    ? `These ${length} receipts are only the part of a session since it moved to this cell. What came before, up to ${JSON.stringify(before)}, is not shown or checked.`
    : `These ${length} receipts are one session's history up to the last, in an unbroken chain.`;
}

function placeStory({ certified, statement: { predicate } }: VerifiedLeaf & Place): string {
  const claimed =
    "decisions" in predicate ? predicate.decisions.find((each) => each.kind !== "gate")?.facts.cell : undefined;
  const place = certified ?? claimed;
  if (!place) return "Nothing vouches for the cell's region.";
  return `${certified ? "The root certifies the cell as" : "By its own word, the cell was"} in ${place.region ?? "no region"}, cleared for ${place.clearance ?? "the lowest label"}.`;
}

function leafStory({ statement, disclosed }: VerifiedLeaf): string[] {
  if (statement.predicateType !== receiptType)
    return [
      `At ${utc.format(statement.predicate.atMs)} UTC the cell recorded ${statement.predicate.action} of ${statement.subject[0]?.name}.`,
    ];
  const { input, output } = disclosed;
  return [
    ...turnStory(statement.predicate),
    ...(input === undefined ? [] : [`The question was: ${quoted(input)}`]),
    ...(output === undefined ? [] : [`The answer was: ${quoted(output)}`]),
  ];
}

/** On one line, so that no content can pass for a sentence of the story. */
function quoted(content: string): string {
  const texts = z.array(z.looseObject({ type: z.string(), text: z.string().optional() }));
  try {
    return JSON.stringify(
      texts
        .parse(JSON.parse(content))
        .flatMap(({ type, text }) => (type === "text" ? text : `[${type}]`))
        .join(" "),
    );
  } catch {
    return JSON.stringify(content);
  }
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
    ...(turn.uplink
      ? [
          turn.uplink.sent
            ? `The device relayed it to its fabric${turn.uplink.receipt ? `, whose receipt is ${turn.uplink.receipt}` : ""}.`
            : "The device did not relay it.",
        ]
      : []),
    ...(turn.conducted ? [`It came with a device's partial answer. What the cell did: ${turn.conducted}.`] : []),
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

function confidenceStory(attempt: Attempt): string[] {
  const { confidence, threshold, kept } = attempt;
  if (confidence === undefined) return [];
  if (threshold === undefined) return [`Its confidence was ${confidence}.`];
  const fate = !kept
    ? "was not shown"
    : isConfident(attempt)
      ? "was kept"
      : "was kept as the best, and flagged as partial";
  return [`Its confidence was ${confidence}, against a threshold of ${threshold}. Its answer ${fate}.`];
}

function attemptStory(attempt: Attempt): string[] {
  const { model, route, modelDigest, result, redactions, masked } = attempt;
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
    ...confidenceStory(attempt),
    ...(masked ? [`Values masked in the answer: ${masked}.`] : []),
  ];
}
