import { z } from "zod";
import type { SessionPart } from "../../../cells/session/parts.ts";
import { replySchema } from "../../../cells/tools/decision.ts";
import { modes } from "../../../cells/tools/gate.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { Delta } from "../../sessions/send.ts";
import { modelName } from "../fields.ts";
import { invalid } from "../json-body.ts";

const maxTextChars = 400_000;

const attachment = z.strictObject({
  name: z.string().min(1).max(255),
  mediaType: z.string().regex(/^[\w.+-]{1,64}\/[\w.+-]{1,128}$/, "must be a media type such as image/png"),
  data: z.base64().min(1),
});

export const deltaSchema = z.strictObject({
  id: z
    .string()
    .regex(/^[\x21-\x7e]{1,128}$/, "must be 1 to 128 printable ASCII characters")
    .describe("The client's own. Sending it again never makes a second turn."),
  after: z.string().max(128).nullable().default(null).describe("The id of the last message seen, or null."),
  text: z.string().max(maxTextChars).optional(),
  attachments: z.array(attachment).max(16).default([]),
  mode: z.enum(modes).optional().describe("For this turn. Default: the session's."),
  model: modelName.optional().describe("Likewise."),
  plan: z.string().max(128).optional().describe("The last message, whose plan Agent is to carry out."),
  system: z.string().max(32_000).optional().describe("Added to this turn's system prompt."),
  maxTokens: z.int().min(1).max(10_000_000).optional().describe("For each round-trip."),
  iterations: z.int().min(1).optional().describe("Lowers this turn's budget of round-trips."),
  hitl: z.boolean().optional().describe("Every consequence waits for a person."),
  audit: z.boolean().optional().describe("Marks the answer as `audited`."),
  partial: z.string().min(1).max(maxTextChars).optional().describe("A device's own answer, for the cell to conduct."),
  approval: replySchema
    .extend({ decision: z.string().max(128) })
    .optional()
    .describe("In place of a message: decides, and follows the run."),
});

export function deltaOf({
  text,
  attachments,
  approval: _,
  system,
  maxTokens,
  iterations,
  hitl,
  audit,
  partial,
  ...rest
}: z.output<typeof deltaSchema>): Delta {
  const said = text?.trim() ? text : rest.plan && "Carry out the plan.";
  if (!said) throw invalid("A turn needs `text`, a `plan` or an `approval`.", "text");
  const parts: SessionPart[] = [
    ...(partial ? [{ type: "file" as const, name: "A first answer, which may be wrong:", text: partial }] : []),
    ...attachments.map(partOf),
    { type: "text", text: said },
  ];
  if (parts.reduce((sum, part) => sum + ("text" in part ? part.text.length : 0), 0) > maxTextChars)
    throw new Fault(
      notice("too_large", `A message with its text files may hold ${maxTextChars} characters.`, {
        recovery: "Add a long file as a document.",
      }),
    );
  return { ...rest, parts, wishes: { system, maxTokens, iterations, hitl, audit, partial: partial !== undefined } };
}

function partOf({ name, mediaType: written, data }: z.output<typeof attachment>, at: number): SessionPart {
  const mediaType = written.toLowerCase();
  const kind =
    mediaType === "application/pdf"
      ? "pdf"
      : (["image", "audio"] as const).find((each) => mediaType.startsWith(`${each}/`));
  if (kind) return { type: "attachment", kind, name, url: `data:${mediaType};base64,${data}` };
  const unsupported = (why: string): Fault =>
    new Fault(
      notice("unsupported_attachment", why, { param: `attachments[${at}]`, recovery: "Add it as a document instead." }),
    );
  if (!/^text\/|^application\/(json|xml|yaml)$/.test(mediaType))
    throw unsupported("An attachment is text, an image, audio or a PDF.");
  try {
    return { type: "file", name, text: new TextDecoder("utf-8", { fatal: true }).decode(Buffer.from(data, "base64")) };
  } catch {
    throw unsupported("The attached text is not UTF-8.");
  }
}
