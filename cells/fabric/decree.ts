import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { z } from "zod";
import { compilePolicy } from "../policy/policy.ts";
import { policySchema } from "../policy/schema.ts";
import { partsOf } from "../proof/policy-parts.ts";
import { type DecreeKind, type Head, headSchema } from "./head.ts";
import {
  envelopeOf,
  envelopeSchema,
  isSignedAs,
  payloadOf,
  type Sign,
  type Signed,
  signAs,
  type Verify,
} from "./signed.ts";

export const revocationsSchema = z.object({ serials: z.array(z.string()) });

/** A document that the root signed. `text` is its file, on one line. */
export type SignedDecree = Head & { head: Signed; body: unknown; text: string };

const fileSchema = z.object({ head: envelopeSchema, body: z.unknown() });

const digestOf = (body: unknown): string => bytesToHex(sha256(utf8ToBytes(JSON.stringify(body))));

const textOf = (head: Signed, body: unknown): string => JSON.stringify({ head: envelopeOf("head", head), body });

export function signDecree(kind: DecreeKind, version: number, body: object, sign: Sign): SignedDecree {
  const policy = kind === "policy" ? policySchema.safeParse(body).data : undefined;
  const facts = { kind, version, digest: digestOf(body), parts: policy && partsOf(compilePolicy(policy, body)).root };
  const head = signAs("head", facts, sign);
  return { ...facts, head, body, text: textOf(head, body) };
}

export function openDecree(text: string, root: Verify): SignedDecree | "malformed" | "forged" {
  try {
    const { head, body } = fileSchema.parse(JSON.parse(text));
    if (!isSignedAs("head", head, root)) return "forged";
    const facts = payloadOf(head, headSchema);
    return facts.digest === digestOf(body) ? { ...facts, head, body, text: textOf(head, body) } : "forged";
  } catch {
    return "malformed";
  }
}

/** Tells a signed file from a policy as people write it. */
export function looksSigned(text: string): boolean {
  return /^\s*\{\s*"(head|body)"/.test(text);
}
