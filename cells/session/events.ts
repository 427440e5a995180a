import { z } from "zod";
import { messageSchema, partSchema, type SessionMessage } from "./parts.ts";
import { publicMessage, publicPart } from "./sources.ts";

const part = z.int().describe("Its place among the message's parts.");

export const sessionEventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("start"), id: z.string().describe("The assistant's message.") }),
  z.object({ type: z.enum(["text", "thinking"]), part, text: z.string().describe("Added to that part.") }),
  z.object({ type: z.literal("part"), part, value: partSchema }),
  z
    .object({ type: z.literal("reset"), part })
    .describe("This part and all after it were lost in a restart, or are withheld. Drop them."),
  z.object({ type: z.literal("end"), message: messageSchema }),
]);

export type SessionEvent = z.output<typeof sessionEventSchema>;

/** How far a reader has got: `chars` into the part `part` of a message, after so many rewinds. It is an event's id. */
export type Cursor = { seq: number; epoch: number; part: number; chars: number };

export function formatCursor({ seq, epoch, part, chars }: Cursor): string {
  return `${seq}.${epoch}.${part}.${chars}`;
}

export function parseCursor(text: string): Cursor | undefined {
  if (!/^\d{1,9}(\.\d{1,9}){3}$/.test(text)) return undefined;
  const [seq, epoch, part, chars] = text.split(".").map(Number) as [number, number, number, number];
  return { seq, epoch, part, chars };
}

/**
 * The events that bring a reader up to date, each with the cursor after it. A stream is a function of the message, so
 * nothing is queued for a slow or absent reader, and any replica can continue it.
 */
export function* eventsAfter(from: Cursor | undefined, message: SessionMessage): Generator<[SessionEvent, Cursor]> {
  const { seq, parts, rewinds } = message;
  let at: Cursor = { part: 0, chars: 0, ...from, seq, epoch: rewinds.length };
  if (!from) yield [{ type: "start", id: message.id }, at];
  const kept = parts[0]?.type === "withheld" ? 0 : Math.min(...rewinds.slice(from?.epoch ?? rewinds.length));
  if (at.part > kept || (at.part === kept && at.chars > 0)) {
    at = { ...at, part: kept, chars: 0 };
    yield [{ type: "reset", part: kept }, at];
  }
  for (let index = at.part; index < parts.length; index++) {
    const value = parts[index] as SessionMessage["parts"][number];
    if (value.type === "text" || value.type === "thinking") {
      const text = value.text.slice(index === at.part ? at.chars : 0);
      at = { ...at, part: index, chars: value.text.length };
      if (text) yield [{ type: value.type, part: index, text }, at];
    } else {
      at = { ...at, part: index + 1, chars: 0 };
      yield [{ type: "part", part: index, value: publicPart(value) }, at];
    }
  }
  if (message.status !== "running") yield [{ type: "end", message: publicMessage(message) }, at];
}
