import { z } from "zod";
import { type Aliases, aliasPattern } from "../guard/aliases.ts";
import type { ChatRequest } from "../turn/model.ts";
import type { SessionMessage } from "./parts.ts";
import { clip } from "./transcript.ts";

export const departureSchema = z.object({
  to: z.string().describe("A vendor's model, or a tool outside the organisation."),
  earlier: z.int().describe("Messages of the history that went with it, and are not repeated here."),
  messages: z
    .array(z.object({ role: z.string(), text: z.string() }))
    .describe("As they were sent, without the middle of one over 8,000 characters."),
  aliases: z.array(z.object({ alias: z.string(), value: z.string() })),
});

export type Departure = z.output<typeof departureSchema>;

const [maxChars, maxMessages, maxDepartures] = [8000, 8, 8];

const anyAlias = new RegExp(aliasPattern, "g");

/** The question comes after its files. */
function bothEnds(text: string): string {
  if (text.length <= maxChars) return text;
  return `${clip(text, maxChars / 2)} ${text.slice(-maxChars / 2).replace(/^[\udc00-\udfff]/, "")}`;
}

/** Keeps what was really sent for an answer, so that its asker can see it. */
export function noteDeparture(answer: SessionMessage, to: string, sent: ChatRequest | string, aliases: Aliases): void {
  const all =
    typeof sent === "string" ? [{ role: "arguments", parts: [{ type: "text" as const, text: sent }] }] : sent.messages;
  const from = Math.max(
    all.findLastIndex(({ role }) => role === "user"),
    all.length - maxMessages,
  );
  const messages = all
    .filter(({ role }, at) => at >= from || role === "system")
    .map(({ role, parts }) => {
      const texts = parts.map((part) =>
        part.type === "tool_call"
          ? `${part.name} ${part.arguments}`
          : part.type === "attachment"
            ? `(${part.kind})`
            : part.text,
      );
      return { role, text: texts.join("\n") };
    });
  const used = [...new Set(messages.flatMap(({ text }) => text.match(anyAlias) ?? []))];
  const known = used.flatMap((alias) =>
    [aliases.lookUp(alias)].flatMap((found) => (found ? { alias, value: found.value } : [])),
  );
  answer.departures = [
    ...(answer.departures ?? []),
    {
      to,
      earlier: all.length - messages.length,
      messages: messages.map(({ role, text }) => ({ role, text: bothEnds(text) })),
      aliases: known,
    },
  ].slice(-maxDepartures);
}
