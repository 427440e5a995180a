import { z } from "zod";

/** Stock clients send `null` for what they leave out. */
export function optional<Schema extends z.ZodType>(schema: Schema): z.ZodOptional<z.ZodNullable<Schema>> {
  return schema.nullish();
}

/** A parameter that no route honours. It is accepted only where its value asks for nothing. */
export function unsupported(why: string, harmless: (value: unknown) => boolean = () => false): z.ZodType<unknown> {
  return z
    .unknown()
    .refine((value) => value === null || harmless(value), `not supported; ${why}`)
    .optional()
    .describe(`Refused: ${why}.`);
}

export const limits = { messages: 10_000, parts: 2000, tools: 512, stops: 16, embeddingInputs: 2048 };

export const modelField = z.string().max(256).default("auto").describe("A configured name, or `auto`.");

export const toolNameField = z
  .string()
  .regex(/^[\w.:-]{1,128}$/, "must be up to 128 letters, digits and any of . _ : -");

export const jsonSchemaField = z.record(z.string(), z.unknown());

export const stopField = z.string().min(1).max(256);

/** What a response says of its turn, beside the wire format's own fields. */
export const turnInfoSchema = z.object({
  receipt: z.string(),
  route: z.enum(["local", "relay"]),
  degraded: z.boolean(),
});
