import { z } from "zod";
import { type ValueKind, valueKinds } from "../guard/kinds.ts";
import { attachmentKinds } from "../turn/message.ts";
import { budgetSchema } from "./budget.ts";
import { patternSchema } from "./pattern.ts";
import { References } from "./references.ts";
import { anyCase, idSchema, labelSchema, regionSchema, tierSchema, userSchema } from "./words.ts";

const member = z.strictObject({
  user: userSchema.describe("The name that `cloister key create --user` takes."),
  role: anyCase(z.enum(["owner", "member"]))
    .default("member")
    .describe("An owner can also read the whole workspace's usage."),
  clearance: labelSchema.optional().describe("The highest label this person may receive. Default: the workspace's."),
  budget: budgetSchema.optional().describe("Overrides keys of the workspace's `userBudget` for this person."),
});

const enabledModels = z.array(z.string()).max(256).optional();

const redaction = z.strictObject({
  terms: z
    .array(z.string().trim().min(2).max(200))
    .max(10_000)
    .default([])
    .describe("Whole words or phrases, in any case."),
  patterns: z.array(patternSchema).max(100).default([]).describe("RE2 expressions, in any case."),
  analyzer: z
    .strictObject({
      provider: idSchema.describe("A provider of the kind `presidio`."),
      language: z
        .string()
        .regex(/^[a-z]{2,3}$/, "must be a language code such as en")
        .default("en")
        .describe("One that it has a model for."),
    })
    .optional()
    .describe("A second detector, asked before each relay."),
});

const kindRule = z
  .strictObject({
    visibleFrom: labelSchema.optional().describe("The clearance that a reader needs to see it in an answer."),
    raisesTo: labelSchema.optional().describe("The label that a turn holding it rises to."),
  })
  .optional()
  .describe(`One of ${valueKinds.join(", ")}.`);

const kinds = z.strictObject(
  Object.fromEntries(valueKinds.map((kind) => [kind, kindRule])) as Record<ValueKind, typeof kindRule>,
);

const workspace = z.strictObject({
  id: idSchema.describe("The name that `cloister key create --workspace` takes."),
  organization: idSchema.optional().describe("The organisation that its usage counts towards."),
  tier: tierSchema.default("off").describe("`off` answers nothing, `sovereign` uses local models, `full` vendors too."),
  label: labelSchema.optional().describe("The floor: no turn here is labelled lower. Default: the lowest label."),
  residency: z
    .array(regionSchema)
    .min(1, "must name a region; leave it out to allow any")
    .max(256)
    .optional()
    .describe("The pin: the regions where its content may be. Default: anywhere."),
  ingress: anyCase(z.enum(["pinned", "any"]))
    .default("pinned")
    .describe("`any` lets a cell outside the pin forward a stateless turn, holding it in memory only."),
  home: idSchema
    .optional()
    .describe(
      "In a fabric, the cell inside the pin that keeps its budgets. Default: chosen when the policy is first signed.",
    ),
  members: z.array(member).max(100_000).default([]).describe("Who may ask."),
  models: enabledModels.describe("The models that it may use, among its organisation's. Default: all of those."),
  relayAttachments: z
    .array(anyCase(z.enum(attachmentKinds)))
    .max(3)
    .default([])
    .describe("Kinds of attachment that may go to a vendor unscanned: `image`, `audio`, `pdf`."),
  redaction: redaction.prefault({}).describe("What to alias beside the built-in kinds."),
  budget: budgetSchema.optional().describe("For all its members together."),
  userBudget: budgetSchema.optional().describe("For each member."),
  keyBudget: budgetSchema.optional().describe("For each API key."),
});

const organization = z.strictObject({
  id: idSchema.describe("The name that workspaces refer to."),
  models: enabledModels.describe("The models that its workspaces may use. Default: all."),
  budget: budgetSchema.optional().describe("For all its workspaces together."),
  home: idSchema
    .optional()
    .describe("In a fabric, the cell that keeps its budget. Default: chosen when the policy is first signed."),
});

const marking = z.strictObject({
  pattern: patternSchema.describe("An RE2 expression, tried on each trimmed line without regard to case."),
  label: labelSchema.describe("The label that a match raises the turn to."),
});

const document = z.strictObject({
  labels: z
    .array(labelSchema)
    .min(1)
    .max(32)
    .default(["public", "internal", "confidential", "secret"])
    .describe("Classification levels, lowest first."),
  relayUpTo: labelSchema
    .optional()
    .describe("Higher labels stay local. Default: `internal`; without such a label, all do."),
  kinds: kinds.prefault({}).describe("Rules for kinds of value."),
  markings: z.array(marking).max(100).default([]).describe("Markings, beside the labels' own names as banners."),
  organizations: z.array(organization).max(10_000).default([]).describe("Groups of workspaces."),
  workspaces: z.array(workspace).max(10_000).describe("The boundaries of a chat."),
});

export type PolicyDocument = z.output<typeof document>;

export const policySchema = document.superRefine((policy, context) => checkReferences(policy, new References(context)));

function checkReferences(policy: PolicyDocument, check: References): void {
  const labels = new Set(policy.labels);
  const organizations = new Set(policy.organizations.map(({ id }) => id));
  const idsOf = (entries: { id: string }[]): string[] => entries.map(({ id }) => id);
  check.unique(policy.labels, (at) => ["labels", at]);
  check.unique(idsOf(policy.organizations), (at) => ["organizations", at, "id"]);
  check.unique(idsOf(policy.workspaces), (at) => ["workspaces", at, "id"]);
  check.declared(policy.relayUpTo, labels, "labels", ["relayUpTo"]);
  for (const [kind, rule] of Object.entries(policy.kinds)) {
    for (const [key, label] of Object.entries(rule ?? {}))
      check.declared(label, labels, "labels", ["kinds", kind, key]);
  }
  for (const [at, { label }] of policy.markings.entries()) {
    check.declared(label, labels, "labels", ["markings", at, "label"]);
  }
  for (const [index, { organization, label, members }] of policy.workspaces.entries()) {
    const path = ["workspaces", index];
    const users = members.map(({ user }) => user);
    check.declared(organization, organizations, "organizations", [...path, "organization"]);
    check.declared(label, labels, "labels", [...path, "label"]);
    check.unique(users, (at) => [...path, "members", at, "user"]);
    for (const [at, { clearance }] of members.entries()) {
      check.declared(clearance, labels, "labels", [...path, "members", at, "clearance"]);
    }
  }
}
