import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { ownFinder } from "../guard/detect/own.ts";
import { type Finder, type ValueKind, valueKinds } from "../guard/kinds.ts";
import type { Grant } from "../tools/grant.ts";
import type { AttachmentKind } from "../turn/message.ts";
import type { AssistantSettings, CleanRoom } from "./assistant-schema.ts";
import type { Budget } from "./budget.ts";
import { type MarkingFinder, markingFinder } from "./markings.ts";
import type { PolicyDocument } from "./schema.ts";
import type { Tier } from "./words.ts";

export type Member = {
  role: "owner" | "member";
  clearance: string;
  budget: Budget | undefined;
  groups: string[];
  /** They have an entry of their own. */
  alone?: true;
  /** In a clean room. */
  party: string | null;
};

export type Workspace = {
  id: string;
  organization: string | null;
  tier: Tier;
  floor: string;
  pin: string[] | null;
  ingress: "pinned" | "any";
  /** The cells that keep the budgets of the workspace and of its organisation, and the workspace's homes so far. */
  homes: Record<"workspace" | "organization", string | null> & { former: string[] };
  members: ReadonlyMap<string, Member>;
  /** What each group gives its members, in the policy's order. */
  groups: ReadonlyMap<string, Member>;
  grants: Grant[];
  callerTools: "allow" | "deny";
  promptGuard: "taint" | "refuse";
  assistant: AssistantSettings;
  /** Its organisation's. A clean room has none, since they would be one party's. */
  instructions: string | undefined;
  /** The organisation whose administrators may put other instructions in their place. */
  editedBy: string | undefined;
  retentionDays: number | undefined;
  cleanRoom: CleanRoom | undefined;
  /** Absent: all. */
  enabledModels: ReadonlySet<string> | undefined;
  relayAttachments: AttachmentKind[];
  findOwn: Finder | undefined;
  analyzer: { provider: string; language: string } | undefined;
  budgets: Record<"organization" | "workspace" | "key", Budget | undefined>;
};

/** A policy with its defaults filled in, indexed for a turn's look-ups. */
export type Policy = {
  /** Of the parsed document, so that comments and line endings do not change it. */
  digest: string;
  document: PolicyDocument;
  /** What the digest is of. A newer Cloister may fill in more defaults than the root that signed it did. */
  source: unknown;
  labels: string[];
  lowestLabel: string;
  /** Null: nothing is relayed. */
  relayUpTo: string | null;
  findMarking: MarkingFinder;
  raising: ReadonlyMap<ValueKind, string>;
  visibleFrom: ReadonlyMap<ValueKind, string>;
  workspaces: ReadonlyMap<string, Workspace>;
  /** Every group that it names anywhere. */
  groups: ReadonlySet<string>;
  /** On an enrolled device, the one user who may use it. */
  holder?: string | undefined;
};

export function compilePolicy(document: PolicyDocument, source: unknown = document): Policy {
  const { labels, kinds } = document;
  const lowestLabel = labels[0] as string;
  const organizations = new Map(document.organizations.map((organization) => [organization.id, organization]));
  const byKind = (key: "raisesTo" | "visibleFrom"): Map<ValueKind, string> =>
    new Map(valueKinds.flatMap((kind) => (kinds[kind]?.[key] ? [[kind, kinds[kind][key]] as const] : [])));
  return {
    digest: bytesToHex(sha256(utf8ToBytes(JSON.stringify(source)))),
    document,
    source,
    labels,
    lowestLabel,
    relayUpTo: document.relayUpTo ?? (labels.includes("internal") ? "internal" : null),
    findMarking: markingFinder(labels, document.markings),
    raising: byKind("raisesTo"),
    visibleFrom: byKind("visibleFrom"),
    groups: new Set(
      [
        document.operators,
        document.auditors,
        ...document.organizations.map(({ administrators }) => administrators),
        ...document.workspaces.map(({ members }) => members),
      ].flatMap((entries = []) => entries.flatMap(({ group }) => group ?? [])),
    ),
    workspaces: new Map(
      document.workspaces.map((each) => [
        each.id,
        compileWorkspace(each, organizations.get(each.organization ?? ""), lowestLabel),
      ]),
    ),
  };
}

function compileWorkspace(
  workspace: PolicyDocument["workspaces"][number],
  organization: PolicyDocument["organizations"][number] | undefined,
  lowestLabel: string,
): Workspace {
  const {
    id,
    tier,
    residency: pin = null,
    label: floor = lowestLabel,
    relayAttachments,
    redaction,
    cleanRoom,
  } = workspace;
  const enabled =
    workspace.models?.filter((name) => organization?.models?.includes(name) ?? true) ?? organization?.models;
  return {
    id,
    organization: organization?.id ?? null,
    tier: tier === "full" && cleanRoom && !cleanRoom.egress.relay ? "sovereign" : tier,
    floor,
    pin,
    ingress: workspace.ingress,
    homes: {
      workspace: workspace.home ?? null,
      organization: organization?.home ?? null,
      former: workspace.formerHomes ?? [],
    },
    members: compileMembers(workspace, floor),
    groups: new Map(
      workspace.members.flatMap((entry) =>
        entry.group
          ? [[entry.group, { ...settingsOf(entry, workspace.userBudget, floor), groups: [entry.group] }]]
          : [],
      ),
    ),
    grants: workspace.tools,
    callerTools: workspace.callerTools,
    promptGuard: workspace.promptGuard,
    assistant: workspace.assistant,
    instructions: cleanRoom ? undefined : organization?.instructions,
    editedBy: !cleanRoom && organization?.administrators?.length ? organization.id : undefined,
    retentionDays: workspace.retentionDays,
    cleanRoom,
    enabledModels: enabled && new Set(enabled),
    relayAttachments,
    findOwn: redaction.terms.length + redaction.patterns.length > 0 ? ownFinder(redaction) : undefined,
    analyzer: redaction.analyzer,
    budgets: { organization: organization?.budget, workspace: workspace.budget, key: workspace.keyBudget },
  };
}

function settingsOf(
  { user, role, clearance, budget, party }: PolicyDocument["workspaces"][number]["members"][number],
  userBudget: Budget | undefined,
  floor: string,
): Member {
  return {
    role,
    clearance: clearance ?? floor,
    budget: budget ? { ...userBudget, ...budget } : userBudget,
    groups: [],
    party: party ?? null,
    ...(user !== undefined && { alone: true }),
  };
}

/** A user's own entry holds, and otherwise that of the first group that lists them. */
function compileMembers(
  { members, userBudget }: PolicyDocument["workspaces"][number],
  floor: string,
): Map<string, Member> {
  const compiled = new Map<string, Member>();
  for (const entry of [...members.filter(({ user }) => user), ...members.filter(({ group }) => group)]) {
    const { user, group, users = [] } = entry;
    for (const name of user ? [user] : users) {
      const member = compiled.get(name) ?? settingsOf(entry, userBudget, floor);
      if (group) member.groups.push(group);
      compiled.set(name, member);
    }
  }
  return compiled;
}
