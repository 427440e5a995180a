import { z } from "zod";
import { type ValueKind, valueKinds } from "../guard/kinds.ts";
import { grantSchema } from "../tools/grant.ts";
import { attachmentKinds } from "../turn/message.ts";
import { assistantSchema, cleanRoomSchema } from "./assistant-schema.ts";
import { budgetSchema } from "./budget.ts";
import { patternSchema } from "./pattern.ts";
import { References } from "./references.ts";
import { anyCase, idSchema, labelSchema, regionSchema, tierSchema, userSchema } from "./words.ts";

const member = z.strictObject({
  user: userSchema.optional().describe("The name that `cloister key create --user` takes."),
  group: userSchema.optional().describe("In place of `user`: a group, which documents can name among their readers."),
  users: z
    .array(userSchema)
    .max(100_000)
    .optional()
    .describe(
      "Who is in the group, beside those whose OIDC token names it. One who is also listed alone keeps those settings.",
    ),
  party: idSchema.optional().describe("In a clean room, one of its `parties`."),
  role: anyCase(z.enum(["owner", "member"]))
    .default("member")
    .describe("An owner can also read the whole workspace's usage, and manage the documents that they can read."),
  clearance: labelSchema.optional().describe("The highest label this person may receive. Default: the workspace's."),
  budget: budgetSchema.optional().describe("Overrides keys of the workspace's `userBudget` for this person."),
});

const people = z
  .array(
    z
      .strictObject({
        user: userSchema.optional().describe("A user who signs in."),
        group: userSchema.optional().describe("In place of `user`: a group in their OIDC token."),
      })
      .refine(({ user, group }) => (user === undefined) !== (group === undefined), "needs either a user or a group"),
  )
  .max(1000)
  .optional();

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

export const maxFormerHomes = 1000;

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
      "In a fabric, the cell inside the pin that keeps its sessions, documents and budgets. Default: chosen when the policy is first signed.",
    ),
  formerHomes: z
    .array(idSchema)
    .max(maxFormerHomes)
    .optional()
    .describe("Its homes so far, oldest first. Signing a policy that changes `home` adds one."),
  members: z.array(member).max(100_000).default([]).describe("Who may ask."),
  models: enabledModels.describe("The models that it may use, among its organisation's. Default: all of those."),
  relayAttachments: z
    .array(anyCase(z.enum(attachmentKinds)))
    .max(3)
    .default([])
    .describe("Kinds of attachment that may go to a vendor unscanned: `image`, `audio`, `pdf`."),
  redaction: redaction.prefault({}).describe("What to alias beside the built-in kinds."),
  tools: z.array(grantSchema).max(2000).default([]).describe("The tools that its assistant may call."),
  callerTools: anyCase(z.enum(["allow", "deny"]))
    .default("allow")
    .describe("For a stateless caller's own tools that no grant names."),
  promptGuard: anyCase(z.enum(["taint", "refuse"]))
    .default("taint")
    .describe("What happens when the asker's own text looks like an injection."),
  assistant: assistantSchema.prefault({}).describe("How its sessions behave."),
  retentionDays: z
    .number()
    .min(0.00001)
    .max(36_500)
    .optional()
    .describe("Deletes a session this long after its last turn. Default: kept."),
  cleanRoom: cleanRoomSchema
    .optional()
    .describe("Makes it a room for parties that must not see each other's raw data."),
  budget: budgetSchema.optional().describe("For all its members together."),
  userBudget: budgetSchema.optional().describe("For each member."),
  keyBudget: budgetSchema.optional().describe("For each API key."),
});

const organization = z.strictObject({
  id: idSchema.describe("The name that workspaces refer to."),
  models: enabledModels.describe("The models that its workspaces may use. Default: all."),
  instructions: z
    .string()
    .max(4000)
    .optional()
    .describe("House rules for the assistant in its sessions. They grant nothing."),
  administrators: people.describe("Who may edit its instructions."),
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
  operators: people.describe("Who may use the whole admin API once signed in."),
  auditors: people.describe("Who may read through the admin API once signed in."),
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
  for (const [index, each] of policy.workspaces.entries()) {
    const path = ["workspaces", index];
    check.declared(each.organization, organizations, "organizations", [...path, "organization"]);
    check.declared(each.label, labels, "labels", [...path, "label"]);
    checkMembers(each, labels, check, path);
    checkGrants(each, labels, check, path);
  }
}

type Written = PolicyDocument["workspaces"][number];

function checkMembers(
  { members, cleanRoom }: Written,
  labels: Set<string>,
  check: References,
  path: (string | number)[],
): void {
  const parties = new Set(cleanRoom?.parties);
  const partyOf = new Map<string, string | undefined>();
  check.unique(
    members.map(({ user, group = "" }) => user ?? group),
    (at) => [...path, "members", at, members[at]?.group ? "group" : "user"],
  );
  for (const [at, { user, group, users, party, clearance }] of members.entries()) {
    const here = [...path, "members", at];
    if ((user === undefined) === (group === undefined)) check.problem(here, "needs either a user or a group");
    if (users && !group) check.problem([...here, "users"], "is only for a group");
    if (cleanRoom && !party) check.problem(here, "needs a party, since the workspace is a clean room");
    check.declared(party, parties, "parties", [...here, "party"]);
    check.declared(clearance, labels, "labels", [...here, "clearance"]);
    for (const name of users ?? (user ? [user] : [])) {
      if ((partyOf.get(name) ?? party) !== party) check.problem(here, `puts ${name} in a second party`);
      partyOf.set(name, party);
    }
  }
}

function checkGrants(
  { tools, members }: Written,
  labels: Set<string>,
  check: References,
  path: (string | number)[],
): void {
  const names = new Set(
    tools.some(({ approvers }) => approvers)
      ? members.flatMap(({ user, group = "", users = [] }) => [user ?? group, ...users])
      : [],
  );
  check.unique(
    tools.map(({ name }) => name),
    (at) => [...path, "tools", at, "name"],
  );
  for (const [at, grant] of tools.entries()) {
    for (const key of ["clearance", "returns"] as const)
      check.declared(grant[key], labels, "labels", [...path, "tools", at, key]);
    for (const [place, name] of (grant.approvers ?? []).entries())
      check.declared(name, names, "members", [...path, "tools", at, "approvers", place]);
  }
}
