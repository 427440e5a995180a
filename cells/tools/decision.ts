import { z } from "zod";

export const decisionKinds = ["approve", "question", "choose", "review", "contribute"] as const;
const scopes = ["once", "session", "untilChanged"] as const;
export const decisionStatuses = ["pending", "approved", "denied", "answered", "expired", "withdrawn"] as const;

/** The options for a call whose outcome is unknown. A plain yes takes the first, so nothing runs twice by habit. */
export const afterUnknown = ["continue", "run_again"];

/** What a person is shown. */
export const decisionSchema = z.object({
  id: z.string(),
  session: z.string(),
  asker: z.string(),
  kind: z.enum(decisionKinds),
  tool: z.string(),
  arguments: z.record(z.string(), z.unknown()).describe("Exactly what the tool would be sent."),
  question: z.string(),
  boundary: z.string().describe("What a yes permits, and what it does not."),
  options: z.array(z.string()).optional(),
  label: z.string(),
  approvers: z.array(z.string()).nullable().describe("Null where the asker decides."),
  status: z.enum(decisionStatuses),
  scope: z.enum(scopes).optional(),
  answer: z.string().optional(),
  decidedBy: z.string().optional(),
  createdAtMs: z.int(),
  expiresAtMs: z.int(),
});

export type ShownDecision = z.output<typeof decisionSchema>;

export type HumanDecision = ShownDecision & {
  workspace: string;
  principal: string;
  /** Those of the asker's token. */
  groups?: string[] | undefined;
  /** Covers the tool's definition, its grant and the arguments. Null for anything but an approval. */
  binding: string | null;
  /** The documents that the call may have been derived from. */
  sources: string[];
};

export const replySchema = z.strictObject({
  approve: z.boolean().optional(),
  answer: z
    .string()
    .trim()
    .min(1)
    .max(20_000)
    .optional()
    .describe("The reply to a question, the chosen option, or a comment."),
  scope: z.enum(scopes).default("once").describe("For how long an approval covers this tool with these arguments."),
  arguments: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("What the person saw. It is refused unless that is exactly what was asked."),
  tool: z.string().optional().describe("Checked likewise."),
});

export type Reply = z.output<typeof replySchema>;
