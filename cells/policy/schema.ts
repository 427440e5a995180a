import { z } from "zod";
import { patternSchema } from "./pattern.ts";
import { References } from "./references.ts";
import { anyCase, idSchema, labelSchema, regionSchema, tierSchema, userSchema } from "./words.ts";

const member = z.strictObject({
  user: userSchema.describe("The name that `cloister key create --user` takes."),
  role: anyCase(z.enum(["owner", "member"]))
    .default("member")
    .describe("An owner can also read the whole workspace's usage."),
  clearance: labelSchema.optional().describe("The highest label this person may receive. Default: the workspace's."),
});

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
  members: z.array(member).max(100_000).default([]).describe("Who may ask."),
});

const organization = z.strictObject({
  id: idSchema.describe("The name that workspaces refer to."),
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
