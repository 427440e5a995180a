import { z } from "zod";
import { knowledgeLimits, provenances } from "../knowledge/entry.ts";
import { anyCase, idSchema, userSchema } from "./words.ts";

const briefingFields = ["workspace", "organization", "user", "mode", "date"] as const;

const fieldsAreKnown = (text: string): boolean =>
  Array.from(text.matchAll(/\{\{\s*(.*?)\s*\}\}/g)).every(([, name]) => briefingFields.some((field) => field === name));

const knowledgeSchema = z.strictObject({
  entries: z.int().min(0).max(20).default(3).describe("The most entries that enter a prompt by themselves."),
  provenance: z
    .array(z.enum(provenances))
    .max(provenances.length)
    .default(["person", "document"])
    .describe("Whose text may, once it is approved: a `person`'s, a `document`'s or a `model`'s."),
  reviewers: z.array(userSchema).min(1).max(100).optional().describe("Users or groups. Default: the owners."),
  secondPerson: z.boolean().default(false).describe("Nobody approves an entry that they added."),
  days: z.int().min(1).max(knowledgeLimits.days).default(365).describe("How long an approval lasts, unless it says."),
});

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
  knowledge: knowledgeSchema.prefault({}).describe("Curated knowledge: who reviews it, and what enters a prompt."),
  partials: anyCase(z.enum(["accept", "answer", "ask"]))
    .default("answer")
    .describe(
      "What the home cell does with a device's partial answer: `accept` it, `answer` again, or `ask` a person.",
    ),
  partialApprovers: z
    .array(userSchema)
    .min(1)
    .max(100)
    .optional()
    .describe("Users or groups who are asked. Default: the asker."),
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
