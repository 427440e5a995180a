// Whether a member's work counts is decided here, by code. No model has a say in it.
import type { Known } from "../changes/grounding.ts";
import { type SessionMessage, textOf } from "../session/parts.ts";
import type { JsonSchema } from "../turn/model.ts";
import { problemWithArtifact } from "./artifacts.ts";
import type { Step } from "./definition.ts";

export type Demands = Pick<Step, "outputs" | "requiredTools" | "artifact">;

export type Outputs = Record<string, string>;

/** `kind` says which recovery can help: `form` a final-only retry, `work` another try, and `refusal` only another member. */
export type Flaw = { kind: "form" | "work" | "refusal"; message: string };

const worthRetrying = ["model_unavailable", "overloaded", "rate_limited", "internal"];

const hasSubstance = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** What follows the last tool's result. Thinking is not content, nor is what was said on the way to a call. */
export function finalText({ parts }: SessionMessage): string {
  const text = textOf({ parts: parts.slice(parts.findLastIndex(({ type }) => type === "tool_result") + 1) });
  return text.replace(/^\s*<(think|thinking)>[\s\S]*?(<\/\1>|$)/i, "").trim();
}

export function toolsRun({ parts }: SessionMessage): string[] {
  const succeeded = new Set(
    parts.flatMap((part) =>
      part.type === "tool_result" && part.verdict === "NET_POSITIVE" && ["success", "partial"].includes(part.status)
        ? part.callId
        : [],
    ),
  );
  return parts.flatMap((part) => (part.type === "tool_call" && succeeded.has(part.id) ? part.name : []));
}

/** `ran` are the tools that it has really run. */
export function flawOf(message: SessionMessage, demands: Demands, ran: string[], attached: Known): Flaw | undefined {
  const notice = message.parts.findLast((part) => part.type === "notice");
  if (message.status === "failed")
    return {
      kind: worthRetrying.includes(notice?.code ?? "") ? "work" : "refusal",
      message: notice?.message ?? "It failed.",
    };
  const unused = demands.requiredTools.filter((tool) => !ran.includes(tool));
  if (unused.length > 0) return { kind: "work", message: `It did not run ${unused.join(", ")}.` };
  if (
    demands.artifact === "change" &&
    message.parts.some((part) => part.type === "notice" && part.code === "answer_cut")
  )
    return { kind: "work", message: "Its patch was cut off at the limit of length." };
  const text = finalText(message);
  if (message.status !== "completed" || !hasSubstance(text))
    return { kind: "form", message: "It gave no final answer." };
  if (text.startsWith("<untrusted ")) return { kind: "form", message: "It only copied what it was shown." };
  const outputs = outputsOf(text, demands.outputs);
  const missing = Object.keys(demands.outputs).filter(
    (name) => !demands.outputs[name]?.optional && outputs[name] === undefined,
  );
  const problem =
    missing.length > 0
      ? `Its answer has no usable ${missing.join(", ")}.`
      : problemWithArtifact(demands.artifact, text, outputs, attached);
  return problem === undefined ? undefined : { kind: "form", message: problem };
}

/** From a JSON object, or else from `Name:` lines and `# Name` headings. */
export function outputsOf(text: string, wanted: Step["outputs"]): Outputs {
  const written = jsonOf(text) ?? sectionsOf(text, Object.keys(wanted));
  const outputs: Outputs = {};
  for (const [name, { oneOf }] of Object.entries(wanted)) {
    const value = written.get(name.toLowerCase());
    const usable = value && (oneOf ? choiceIn(value, oneOf) : hasSubstance(value) && value);
    if (usable) outputs[name] = usable;
  }
  return outputs;
}

/** It must open with the choice, so that "do not approve" is not `approve`, nor is a copy of the list. */
function choiceIn(value: string, choices: string[]): string | undefined {
  const plain = value.toLowerCase().replace(/^[\s*_`"']+/, "");
  const opening = (text: string): string | undefined =>
    choices
      .toSorted((one, other) => other.length - one.length)
      .find((each) => text.startsWith(each.toLowerCase()) && !/[\p{L}\p{N}]/u.test(text[each.length] ?? ""));
  const first = opening(plain);
  const [separator] = /^[*_`"']*\s*(?:or |[/|,] ?)[*_`"']*/.exec(plain.slice(first?.length)) ?? [];
  return first && separator && opening(plain.slice(first.length + separator.length)) ? undefined : first;
}

function jsonOf(text: string): Map<string, string> | undefined {
  const body = text.replace(/^```(?:json)?\s*\n|\n```$/g, "").trim();
  if (!body.startsWith("{")) return undefined;
  try {
    const textFor = (value: unknown): string =>
      typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);
    return new Map(Object.entries(JSON.parse(body)).map(([name, value]) => [name.toLowerCase(), textFor(value)]));
  } catch {
    return undefined;
  }
}

function sectionsOf(text: string, names: string[]): Map<string, string> {
  const sections = new Map<string, string[]>();
  const opens = new RegExp(
    `^(?:#{1,6} *[*_]{0,2}(${names.join("|")})[*_:]{0,3} *$|(?:#{1,6} *|[-*] )?[*_]{0,2}(${names.join("|")})[*_]{0,2} *:[*_]{0,2})`,
    "i",
  );
  let [lines, fenced] = [[] as string[], false];
  for (const line of names.length > 0 ? text.split("\n") : []) {
    if (line.startsWith("```")) fenced = !fenced;
    const found = fenced ? null : opens.exec(line.trimEnd());
    if (found) {
      lines = [line.slice(found[0].length)];
      sections.set((found[1] ?? found[2] ?? "").toLowerCase(), lines);
    } else lines.push(line);
  }
  return new Map(Array.from(sections, ([name, own]) => [name, own.join("\n").trim()]));
}

export function outputsAsked(outputs: Step["outputs"]): string {
  const lines = Object.entries(outputs).map(([name, { oneOf }]) => `${name}: ${oneOf ? oneOf.join(" or ") : "…"}`);
  return lines.length > 0 ? `Give these in your answer, each on a new line after its name:\n${lines.join("\n")}` : "";
}

/** A local model is held to it by a grammar. */
export function outputsSchema(outputs: Step["outputs"]): JsonSchema | undefined {
  if (Object.values(outputs).every(({ optional }) => optional)) return undefined;
  const properties = Object.entries(outputs).map(([name, { oneOf }]) => [
    name,
    { type: "string", ...(oneOf && { enum: oneOf }) },
  ]);
  return {
    type: "object",
    properties: Object.fromEntries(properties),
    required: Object.keys(outputs),
    additionalProperties: false,
  };
}
