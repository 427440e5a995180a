import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { type MarkingFinder, markingFinder } from "./markings.ts";
import type { PolicyDocument } from "./schema.ts";
import type { Tier } from "./words.ts";

export type Member = { role: "owner" | "member"; clearance: string };

export type Workspace = {
  id: string;
  organization: string | null;
  tier: Tier;
  floor: string;
  pin: string[] | null;
  members: ReadonlyMap<string, Member>;
};

/** A policy with its defaults filled in, indexed for a turn's look-ups. */
export type Policy = {
  /** Of the parsed document, so that comments and line endings do not change it. */
  digest: string;
  labels: string[];
  lowestLabel: string;
  findMarking: MarkingFinder;
  workspaces: ReadonlyMap<string, Workspace>;
};

export function compilePolicy(document: PolicyDocument): Policy {
  const lowestLabel = document.labels[0] as string;
  const workspaces = document.workspaces.map((workspace): [string, Workspace] => {
    const { id, tier, organization = null, residency: pin = null, label: floor = lowestLabel } = workspace;
    const members = new Map(workspace.members.map(({ user, role, clearance = floor }) => [user, { role, clearance }]));
    return [id, { id, organization, tier, floor, pin, members }];
  });
  return {
    digest: bytesToHex(sha256(utf8ToBytes(JSON.stringify(document)))),
    labels: document.labels,
    lowestLabel,
    findMarking: markingFinder(document.labels, document.markings),
    workspaces: new Map(workspaces),
  };
}
