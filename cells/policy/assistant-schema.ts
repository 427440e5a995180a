import { z } from "zod";
import { idSchema } from "./words.ts";

export const briefingFields = ["workspace", "organization", "user", "mode", "date"] as const;

const fieldsAreKnown = (text: string): boolean =>
  Array.from(text.matchAll(/\{\{\s*(.*?)\s*\}\}/g)).every(([, name]) => briefingFields.some((field) => field === name));

export const assistantSchema = z.strictObject({
  briefing: z
    .string()
    .max(4000)
    .refine(fieldsAreKnown, `may use only ${briefingFields.map((field) => `{{${field}}}`).join(", ")}`)
    .default("You are the assistant of the workspace {{workspace}}, working for {{user}} in {{mode}} mode.")
    .describe(
      "Opens the prompt. It can use `{{workspace}}`, `{{organization}}`, `{{user}}`, `{{mode}}` and `{{date}}`.",
    ),
  iterations: z.int().min(1).max(200).default(8).describe("Round-trips in a turn of Ask or Plan."),
  agentIterations: z.int().min(1).max(200).default(24).describe("Round-trips in a run of Agent."),
  contextTokens: z
    .int()
    .min(256)
    .max(2_000_000)
    .default(16_000)
    .describe("The longest prompt, where the model takes as much. Older messages are summarised."),
  answerTokens: z
    .int()
    .min(16)
    .max(1_000_000)
    .default(2048)
    .describe("The longest that a local model may write in one round-trip."),
  passages: z.int().min(0).max(20).default(4).describe("The most passages that are bound before the first round-trip."),
  decisionDays: z
    .number()
    .min(0.00001)
    .max(365)
    .default(14)
    .describe("How long a person has to decide, and how long an approval lasts."),
});

export const cleanRoomSchema = z.strictObject({
  parties: z.array(idSchema).min(2).max(64).describe("Each member names one as its `party`."),
  egress: z
    .strictObject({
      relay: z.boolean().default(false).describe("Lets turns go to a vendor, where tiers and labels allow it too."),
      tools: z
        .array(z.string().max(201))
        .max(256)
        .default([])
        .describe("The granted tools of tool servers that may be used. A name may end in `*`."),
    })
    .prefault({})
    .describe("What may leave the room. Default: nothing."),
});

export type AssistantSettings = z.output<typeof assistantSchema>;
export type CleanRoom = z.output<typeof cleanRoomSchema>;
