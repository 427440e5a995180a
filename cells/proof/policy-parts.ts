import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import type { Policy } from "../policy/policy.ts";
import { append, type Frontier, leafHash, rootOf } from "./tree.ts";

/** A policy as leaves that can be shown one by one. They hold what decisions follow from, and no person's name. */
export type PolicyParts = { root: string; texts: string[] };

const known = new WeakMap<Policy, PolicyParts>();

/** The root and every cell compute this apart, so a change to it needs a new kind of head. */
export function partsOf(policy: Policy): PolicyParts {
  let parts = known.get(policy);
  if (!parts) {
    // Each salt comes from the whole document, so that a neighbour's hash in a proof confirms no guess at it.
    const secret = sha256(utf8ToBytes(`cloister policy parts\n${JSON.stringify(policy.source)}`));
    const texts = plainParts(policy).map((part, at) =>
      JSON.stringify({ ...part, salt: bytesToHex(hmac(sha256, secret, utf8ToBytes(String(at)))).slice(0, 32) }),
    );
    const tree: Frontier = { size: 0, roots: [] };
    for (const text of texts) append(sha256, tree, leafHash(sha256, utf8ToBytes(text)));
    parts = { root: bytesToHex(rootOf(sha256, tree.roots)), texts };
    known.set(policy, parts);
  }
  return parts;
}

function plainParts({ labels, relayUpTo, document, workspaces }: Policy): object[] {
  const general = { part: "general", labels, relayUpTo, markings: document.markings, kinds: document.kinds };
  const ofWorkspaces = [...workspaces.values()].flatMap((workspace) => {
    const {
      id,
      organization,
      tier,
      floor,
      pin,
      ingress,
      relayAttachments,
      callerTools,
      enabledModels,
      members,
      groups,
      grants,
      cleanRoom,
    } = workspace;
    const held = new Set([...members.values(), ...groups.values()].map(({ clearance }) => clearance));
    const [models, clearances] = [enabledModels ? [...enabledModels] : null, labels.filter((label) => held.has(label))];
    const tools = grants.map(({ name, effect = null, clearance = null, ask, vouch }) => ({
      name,
      effect,
      clearance,
      ask,
      vouches: vouch !== undefined,
    }));
    return [
      { part: "workspace", id, organization, tier, floor, pin, ingress, relayAttachments, models, clearances },
      { part: "tools", id, callerTools, tools, egress: cleanRoom?.egress.tools ?? null },
    ];
  });
  return [general, ...ofWorkspaces];
}
