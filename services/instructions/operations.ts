import { z } from "zod";
import { maxInstructionChars } from "../../cells/guard/untrusted.ts";
import type { Operation } from "../gateway/operation.ts";

export const editSchema = z.strictObject({
  text: z
    .string()
    .trim()
    .max(maxInstructionChars)
    .refine((text) => !text.includes("\0"), "must hold no NUL character")
    .describe("Empty: no instructions at all."),
});

export const instructionsSchema = z.object({
  text: z.string(),
  source: z.enum(["policy", "administrators"]),
  changedAtMs: z.int().nullable(),
  maxChars: z.int(),
  withheld: z.int().describe("Spans that the content guard keeps from the model."),
  cells: z
    .array(
      z.object({
        cell: z.string(),
        workspaces: z.array(z.string()),
        state: z.enum(["holds", "differs", "unreachable"]),
      }),
    )
    .describe("The homes of the organisation's workspaces, and whether this text holds there."),
});

export const instructionsPath = "/v1/organizations/{id}/instructions";

const shared = { path: instructionsPath, response: instructionsSchema };

export const instructionOperations: Operation[] = [
  {
    ...shared,
    method: "get",
    id: "getInstructions",
    summary: "An organisation's instructions, for its administrators",
  },
  { ...shared, method: "put", id: "setInstructions", summary: "Replaces the instructions", body: editSchema },
  { ...shared, method: "delete", id: "resetInstructions", summary: "Goes back to the policy's instructions" },
];
