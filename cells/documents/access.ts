import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import type { Member, Workspace } from "../policy/policy.ts";
import type { Welcome } from "../workspace/welcome.ts";

/** A person reads a form of a document if its label is among `labels` and it is filed under one of `keys`. */
export type Access = { workspace: string; labels: string[]; keys: string[] };

export type Asker = Welcome & { user: string };

/** `readers` is null for every member. `party` is the uploader's, for what was stored in a clean room. */
export type Sharing = { uploader: string; party: string | null; label: string; readers: string[] | null };

const everyone = "*";

const keyOf = (...parts: (string | null)[]): string => JSON.stringify(parts);

export function accessOf(asker: Asker): Access {
  const { policy, workspace, member, ceiling, user } = asker;
  const names = namesOf(user, member);
  const party = partyOf(asker);
  const keys = [
    ...names.map((name) => keyOf("raw", party, name)),
    ...(party ? names.map((name) => keyOf(aliasingOf(asker), party, name)) : []),
    // What was stored before the workspace became a clean room, or ceased to be one, is left to its uploader.
    keyOf(party ? "plain" : "room", user),
  ];
  return { workspace: workspace.id, labels: policy.labels.slice(0, policy.labels.indexOf(ceiling) + 1), keys };
}

export function partyOf({ workspace, member }: Welcome): string | null {
  return workspace.cleanRoom ? member.party : null;
}

export function rawKeys({ uploader, party, readers }: Sharing): string[] {
  const names = [`user:${uploader}`, ...(readers ?? [everyone])];
  return [...new Set(names.map((name) => keyOf("raw", party, name))), keyOf(party ? "room" : "plain", uploader)];
}

/** Empty unless the readers reach into another party. */
export function aliasedKeys(welcome: Welcome, { party, readers }: Sharing): string[] {
  if (party === null) return [];
  const keys = new Set<string>();
  for (const [name, other] of reach(welcome.workspace)) {
    if (other !== party && (readers ?? [everyone]).includes(name)) keys.add(keyOf(aliasingOf(welcome), other, name));
  }
  return [...keys];
}

export function readsRaw(asker: Asker, sharing: Sharing): boolean {
  const { labels, keys } = accessOf(asker);
  return labels.includes(sharing.label) && rawKeys(sharing).some((key) => keys.includes(key));
}

function namesOf(user: string, { groups, party }: Member): string[] {
  return [everyone, `user:${user}`, ...groups.map((group) => `group:${group}`), ...(party ? [`party:${party}`] : [])];
}

/** Each name that a reader can have, with a party that has such a reader. */
function* reach({ members, groups, cleanRoom }: Workspace): Generator<[string, string | null]> {
  for (const party of cleanRoom?.parties ?? []) yield [`party:${party}`, party];
  for (const [group, { party }] of groups) for (const name of [everyone, `group:${group}`]) yield [name, party];
  for (const [user, member] of members) for (const name of namesOf(user, member)) yield [name, member.party];
}

const aliasings = new WeakMap<Workspace, string>();

/** Names the room's terms, so that what was aliased under other terms is filed under keys that nobody holds. */
function aliasingOf({ policy, workspace }: Welcome): string {
  let digest = aliasings.get(workspace);
  if (!digest) {
    const { terms = [], patterns = [] } =
      policy.document.workspaces.find(({ id }) => id === workspace.id)?.redaction ?? {};
    digest = bytesToHex(sha256(utf8ToBytes(JSON.stringify([terms.toSorted(), patterns.toSorted()])))).slice(0, 32);
    aliasings.set(workspace, digest);
  }
  return digest;
}
