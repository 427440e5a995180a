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

/** For a union's `type`: names the kind that was sent, where the default would only list the others. */
export function otherKinds(why: string): { error(issue: z.core.$ZodRawIssue): string | undefined } {
  return {
    error({ code, input }): string | undefined {
      const type = (input as { type?: unknown } | null | undefined)?.type;
      return code === "invalid_union" && typeof type === "string"
        ? `${type.slice(0, 64)} is not supported; ${why}`
        : undefined;
    },
  };
}

export const limits = { messages: 10_000, parts: 2000, tools: 512, stops: 16, embeddingInputs: 2048 };

export const modelField = z.string().max(256).default("auto").describe("A configured name, or `auto`.");

export const toolNameField = z
  .string()
  .regex(/^[\w.:-]{1,128}$/, "must be up to 128 letters, digits and any of . _ : -");

export const jsonSchemaField = z.record(z.string(), z.unknown());

export const callIdField = z.string().max(512);

export const detailField = optional(z.enum(["auto", "low", "high", "original"]));

export const effortField = optional(z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"]));

export const verbosityField = unsupported(
  "say in the prompt how long the answer should be",
  (value) => value === "medium",
);

export const topLogprobsField = unsupported("token probabilities are not returned", (value) => value === 0);

export const functionFields = {
  name: toolNameField,
  description: optional(z.string()),
  parameters: optional(jsonSchemaField),
  strict: optional(z.boolean()),
};

export const answerSchemaFields = {
  name: z.string().max(128).default("answer"),
  description: optional(z.string()),
  schema: jsonSchemaField.default({}),
  strict: optional(z.boolean()),
};

export const answeringModelField = z.string().describe("The model that answered.");

export const stopField = z.string().min(1).max(256);

/** What a response says of its turn, beside the wire format's own fields. */
export const turnInfoSchema = z.object({
  receipt: z.string(),
  route: z.enum(["local", "relay"]),
  degraded: z.boolean(),
  confidence: z.number().optional().describe("From 0 to 1, where a cascade chose the answer."),
  partial: z.boolean().optional().describe("No model of the cascade was confident."),
});

/** Where leaving it out means something else than `auto`. */
export const modelName = z.string().min(1).max(256);
