import { z } from "zod";
import { partSchema } from "../session/parts.ts";
import { finalText, outputsOf } from "./completion.ts";
import { byKey, type CallMessage } from "./floor.ts";
import type { CouncilState } from "./state.ts";
import type { Conclusion } from "./workflow.ts";

const words = z.object({
  key: z.string(),
  step: z.string(),
  member: z.string(),
  text: z.string(),
  outputs: z.record(z.string(), z.string()),
});

export const resultSchema = z.object({
  summary: z.string(),
  answers: z.array(words).describe("What the summary is made of."),
  artifacts: z.array(
    words.extend({
      kind: z.enum(["text", "change", "draft"]),
      id: z.string().optional().describe("Of a change review."),
    }),
  ),
  dissent: z.array(words),
  citations: z.array(partSchema),
  warnings: z.array(z.string()),
  confidence: z.enum(["verified", "unverified", "doubted"]),
});

export type Result = z.output<typeof resultSchema>;

export function resultOf(
  { definition, hasFiles }: CouncilState,
  conclusion: Conclusion,
  calls: ReadonlyMap<string, CallMessage>,
): Result {
  function wordsOf(key: string): z.output<typeof words> {
    const message = calls.get(key) as CallMessage;
    const [{ step, member }, text] = [message.call, finalText(message)];
    return {
      key,
      step,
      member,
      text,
      outputs: outputsOf(text, definition.steps.find(({ id }) => id === step)?.outputs ?? {}),
    };
  }
  const answers = conclusion.summary.map(wordsOf);
  const valid = [...calls.values()].filter(({ call }) => !call.flaw).sort((one, other) => byKey(one.call, other.call));
  const drafts = valid.flatMap(({ id, parts }) =>
    parts.flatMap((part) =>
      part.type === "draft"
        ? { ...wordsOf(id), kind: "draft" as const, text: part.text, outputs: { title: part.title } }
        : [],
    ),
  );
  const unread =
    !hasFiles &&
    definition.steps.some(({ documents }) => documents) &&
    valid.every(({ call }) => call.sources.length === 0);
  const cited = valid.flatMap(({ parts }) => parts.filter((part) => part.type === "citation"));
  return {
    summary: answers
      .map(({ member, text, outputs }) => `${answers.length > 1 ? `${member}:\n` : ""}${outputs.summary ?? text}`)
      .join("\n\n"),
    answers,
    artifacts: [...conclusion.artifacts.map(({ key, kind, id }) => ({ ...wordsOf(key), kind, id })), ...drafts],
    dissent: conclusion.dissent.map(wordsOf),
    citations: [...new Map(cited.map((part) => [`${part.passage} ${part.document}`, part])).values()],
    warnings: [
      ...conclusion.warnings,
      ...(unread ? ["No file was attached, and no document matched the task."] : []),
      ...valid.flatMap(({ call, parts }) =>
        parts.flatMap((part) => (part.type === "notice" ? `${call.step}: ${call.member}: ${part.message}` : [])),
      ),
    ],
    confidence: conclusion.confidence,
  };
}
