import { z } from "zod";
import { digestOf } from "../tools/arguments.ts";

export const changeLimits = {
  patchChars: 1_000_000,
  files: 200,
  pathBytes: 1024,
  revisions: 50,
  decisions: 200,
  perAuthor: 1000,
};

const path = z.string().min(1).max(changeLimits.pathBytes);
const content = z.string().max(changeLimits.patchChars);

export const wholeFileSchema = z.strictObject({
  path,
  content: content.nullable().describe("The whole new text. Null deletes the file."),
  previous: content.optional().describe("The whole text as it is now. Absent: the file is new."),
  executable: z.boolean().optional().describe("For a new file."),
});

const findingSchema = z.strictObject({
  severity: z.enum(["note", "warning", "blocker"]).default("note"),
  text: z.string().trim().min(1).max(4000),
  path: path.optional(),
  line: z.int().positive().optional(),
});

const evidenceSchema = z.strictObject({
  kind: z.enum(["receipt", "test", "note"]),
  text: z.string().min(1).max(100_000).describe("A receipt's id, a test's output, or a remark."),
});

export const proposalSchema = z.strictObject({
  title: z.string().trim().min(1).max(200),
  summary: z.string().trim().max(20_000).default("").describe("What changes, and why."),
  folder: path.optional().describe("Every path must lie in it. Default: the folder where the patch is applied."),
  diff: content.optional().describe("A unified diff."),
  files: z.array(wholeFileSchema).max(changeLimits.files).default([]),
  findings: z.array(findingSchema).max(100).default([]),
  build: z.string().trim().max(20_000).default("").describe("How to build and test it. The cell never runs this."),
  evidence: z.array(evidenceSchema).max(200).default([]),
});

const touchedSchema = z.object({
  path: z.string(),
  kind: z.enum(["added", "changed", "deleted", "renamed"]),
  from: z.string().optional(),
  added: z.int(),
  removed: z.int(),
});

/** All that a person reviews. */
export const reviewedSchema = proposalSchema.omit({ diff: true, files: true }).extend({
  patch: z.string(),
  files: z.array(touchedSchema),
  repairs: z.array(z.string()).describe("What was mended in the diff as it was given."),
});

export const revisionSchema = reviewedSchema.extend({
  change: z.string(),
  number: z.int(),
  via: z.enum(["person", "assistant", "council"]),
  createdAtMs: z.int(),
  salt: z.string().describe("So that the hash in the log confirms no guess at the content."),
  hash: z.string().describe("SHA-256 of the other fields, as JSON with sorted keys."),
});

const verdicts = ["approve_for_testing", "release", "reject", "comment"] as const;
export const changeStatuses = ["proposed", "approved_for_testing", "released", "rejected"] as const;

export const verdictSchema = z.strictObject({
  verdict: z.enum(verdicts),
  hash: z
    .string()
    .regex(/^[0-9a-f]{12,64}$/, "Give the revision's hash, or at least its first 12 digits")
    .describe("Of the revision that was reviewed."),
  comment: z.string().trim().min(1).max(4000).optional(),
});

export const changeDecisionSchema = z.object({
  verdict: z.enum(verdicts),
  hash: z.string(),
  by: z.string().nullable().describe("Null once that person is erased."),
  comment: z.string().nullable(),
  label: z.string().describe("The comment's."),
  atMs: z.int(),
  receipt: z.string().optional().describe("The id of its leaf in the log."),
});

export type WholeFile = z.output<typeof wholeFileSchema>;
export type Proposal = z.output<typeof proposalSchema>;
export type Touched = z.output<typeof touchedSchema>;
export type Reviewed = z.output<typeof reviewedSchema>;
export type Revision = z.output<typeof revisionSchema>;
export type Verdict = z.output<typeof verdictSchema>;
export type ChangeDecision = z.output<typeof changeDecisionSchema>;
export type ChangeStatus = (typeof changeStatuses)[number];

/** `title`, `hash` and `revisions` follow the latest revision. `label` and `sources` cover all of them. */
export type Change = {
  id: string;
  workspace: string;
  principal: string;
  author: string;
  party: string | null;
  reviewers: string[];
  label: string;
  sources: string[];
  title: string;
  hash: string;
  revisions: number;
  decisions: ChangeDecision[];
  /** The id that the latest revision's writer gave it. */
  lastWrite?: string | undefined;
  updatedAtMs: number;
  /** Grows with each write, which names the one that it read. */
  version: number;
};

export function hashed(revision: Omit<Revision, "hash">): Revision {
  return { ...revision, hash: digestOf(revision) };
}

/** The same, with `edit` applied to each text that a person or a model wrote. */
export function withTexts<Whole extends Reviewed>(whole: Whole, edit: (text: string) => string): Whole {
  const optional = (text: string | undefined): string | undefined => text && edit(text);
  return {
    ...whole,
    title: edit(whole.title),
    summary: edit(whole.summary),
    folder: optional(whole.folder),
    patch: edit(whole.patch),
    build: edit(whole.build),
    files: whole.files.map((file) => ({ ...file, path: edit(file.path), from: optional(file.from) })),
    findings: whole.findings.map((each) => ({ ...each, text: edit(each.text), path: optional(each.path) })),
    evidence: whole.evidence.map((each) => ({ ...each, text: edit(each.text) })),
  };
}

/** The patch's lines also appear without their signs, since a marking is known by standing alone on a line. */
export function textOf(reviewed: Reviewed): string {
  const texts = [reviewed.patch.replace(/^[-+ ]/gm, "")];
  withTexts(reviewed, (text) => {
    texts.push(text);
    return text;
  });
  return texts.join("\n");
}
