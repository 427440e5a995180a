import { z } from "zod";
import { journalHeadSchema, journalSchema } from "../../cells/device/chain.ts";

export const stepsInSync = 5000;

export const syncRequestSchema = z.object({
  versions: z.object({ policy: z.int(), revocations: z.int() }).describe("Of what the device holds."),
  journal: journalSchema.optional().describe("The steps after the head, without their words."),
});

export const syncResponseSchema = z.object({
  decrees: z.array(z.string()).max(2).describe("What the root has signed since, as its files."),
  head: journalHeadSchema
    .extend({
      alarm: z.object({ kind: z.enum(["gap", "fork"]), atMs: z.int(), offered: journalHeadSchema }).optional(),
    })
    .nullable()
    .describe("Null for a device that is revoked or has expired."),
});
