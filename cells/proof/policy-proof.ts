import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { z } from "zod";
import { headSchema } from "../fabric/head.ts";
import type { PolicyProof } from "./bundle.ts";
import { openEnvelope } from "./envelopes.ts";
import type { OpenLog } from "./open-log.ts";
import { decodeBase64, ProofError, read, readJson } from "./proof-error.ts";
import { leafHash, rootFromProof, type Sha256 } from "./tree.ts";

const words = z.array(z.string());

const general = z.object({
  part: z.literal("general"),
  labels: words,
  relayUpTo: z.string().nullable(),
  markings: z.array(z.object({ pattern: z.string(), label: z.string() })),
});

const workspace = z.object({
  part: z.literal("workspace"),
  id: z.string(),
  organization: z.string().nullable(),
  tier: z.string(),
  floor: z.string(),
  pin: words.nullable(),
  ingress: z.string(),
  relayAttachments: words,
  models: words.nullable(),
  clearances: words,
});

const grant = z.object({
  name: z.string(),
  effect: z.string().nullable(),
  clearance: z.string().nullable(),
  ask: z.string(),
  vouches: z.boolean(),
});

const tools = z.object({
  part: z.literal("tools"),
  id: z.string(),
  callerTools: z.string(),
  tools: z.array(grant),
  egress: words.nullable(),
});

const partSchema = z.discriminatedUnion("part", [general, workspace, tools]);

/** The parts of one policy that have been proven. `version` and `digest` are the root's word, and null without it. */
export type OpenPolicy = {
  root: string;
  version: number | null;
  digest: string | null;
  general: z.output<typeof general>;
  workspaces: Map<string, z.output<typeof workspace>>;
  tools: Map<string, z.output<typeof tools>>;
};

export function openPolicy(
  sha256: Sha256,
  { root, size, head: envelope, parts }: PolicyProof,
  log: OpenLog,
): OpenPolicy {
  const head =
    envelope && log.rootKey && openEnvelope("head", envelope, log.rootKey, headSchema, "The policy's signature");
  if (head && (head.kind !== "policy" || head.parts !== root))
    throw new ProofError("The root signed another policy than this one.");
  const opened = {
    root,
    version: head?.version ?? null,
    digest: head?.digest ?? null,
    workspaces: new Map(),
    tools: new Map(),
  };
  let first: OpenPolicy["general"] | undefined;
  for (const { text, index, proof } of parts) {
    const path = proof.map((hash) => decodeBase64(hash, "a hash in a policy's proof", 32));
    const reached = rootFromProof(sha256, { index, hash: leafHash(sha256, utf8ToBytes(text)) }, size, path);
    if (!reached || bytesToHex(reached) !== root)
      throw new ProofError("A part of the policy is not in it: the part, its index or its proof was changed.");
    const part = read(partSchema, readJson(text, "policy"), "policy");
    if (part.part === "general") first = part;
    else opened[part.part === "tools" ? "tools" : "workspaces"].set(part.id, part);
  }
  if (!first) throw new ProofError("The policy lacks its general part.");
  return { ...opened, general: first };
}
