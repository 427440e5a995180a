// OpenSSF Model Signing, `key` method: an in-toto statement in a DSSE envelope in a Sigstore bundle.
import { createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { z } from "zod";
import { preAuthenticationEncoding } from "../../cells/fabric/signed.ts";
import { sha256 } from "./digest.ts";
import { parseJson } from "./json.ts";

export const signatureFile = "model.sig";
export const maxSignatureBytes = 1 << 20;
export const maxBundleFiles = 1024;

const mediaType = "application/vnd.dev.sigstore.bundle.v0.3+json";
const payloadType = "application/vnd.in-toto+json";
const statementType = "https://in-toto.io/Statement/v1";
const predicateType = "https://model_signing/signature/v1.0";

/** What a signature vouches for. */
export type Signed = {
  /** Hex SHA-256 of each file, by its path inside the folder. */
  files: Map<string, string>;
  /** Paths that the signer left out on purpose, such as `.git`. */
  ignored: string[];
};

export const hexSha256 = z.string().regex(/^[0-9a-f]{64}$/, "expected a SHA-256 digest");

const innerPath = z
  .string()
  .max(1024)
  .refine(
    (path) => !/[\\\p{Cc}]/u.test(path) && path.split("/").every((part) => !["", ".", ".."].includes(part)),
    "expected a path inside the bundle",
  );

const envelopeSchema = z.object({
  mediaType: z.literal(mediaType),
  // No signature covers this part, so an unknown key in it is refused as the damage that it is.
  verificationMaterial: z.strictObject({
    publicKey: z.strictObject({
      hint: z.string().nullish(),
      rawBytes: z.string().optional(),
      keyDetails: z.string().optional(),
    }),
    tlogEntries: z.array(z.unknown()).optional(),
    timestampVerificationData: z.unknown().optional(),
  }),
  dsseEnvelope: z.object({
    payload: z.base64(),
    payloadType: z.literal(payloadType),
    signatures: z.tuple([z.object({ sig: z.base64() })]),
  }),
});

const statementSchema = z.object({
  _type: z.literal(statementType),
  predicateType: z.literal(predicateType),
  subject: z.tuple([z.object({ digest: z.object({ sha256: hexSha256 }) })]),
  predicate: z.object({
    serialization: z.object({
      method: z.literal("files"),
      hash_type: z.literal("sha256"),
      ignore_paths: z.array(z.string()).max(maxBundleFiles).default([]),
    }),
    resources: z
      .array(z.object({ name: innerPath, algorithm: z.literal("sha256"), digest: hexSha256 }))
      .max(maxBundleFiles),
  }),
});

export function isP256(key: KeyObject): boolean {
  return key.asymmetricKeyDetails?.namedCurve === "prime256v1";
}

/** The text of `model.sig`. */
export function createSignature(name: string, { files, ignored }: Signed, key: KeyObject): string {
  if (key.type !== "private" || !isP256(key)) throw new Error("A bundle is signed with a P-256 private key.");
  const resources = [...files]
    .sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)))
    .map(([path, digest]) => ({ name: path, algorithm: "sha256", digest }));
  const payload = Buffer.from(
    JSON.stringify({
      _type: statementType,
      subject: [{ name, digest: { sha256: rootDigest(resources) } }],
      predicateType,
      predicate: {
        serialization: { method: "files", hash_type: "sha256", allow_symlinks: false, ignore_paths: ignored },
        resources,
      },
    }),
  );
  const sig = sign("sha256", preAuthenticationEncoding(payloadType, payload), key).toString("base64");
  return JSON.stringify({
    mediaType,
    verificationMaterial: { publicKey: { hint: hintOf(createPublicKey(key)) }, tlogEntries: [] },
    dsseEnvelope: { payload: payload.toString("base64"), payloadType, signatures: [{ sig }] },
  });
}

/** Nothing in the statement is parsed until a trusted key has vouched for it. `path` names the file in errors. */
export function checkSignature(path: string, bytes: Uint8Array, trusted: KeyObject[]): Signed & { digest: string } {
  const { verificationMaterial, dsseEnvelope } = parseJson(path, bytes, envelopeSchema);
  const { hint } = verificationMaterial.publicKey;
  const keys = trusted.filter((key) => isP256(key) && (!hint || hint === hintOf(key)));
  const payload = decode(path, dsseEnvelope.payload);
  const sig = decode(path, dsseEnvelope.signatures[0].sig);
  if (!keys.some((key) => verify("sha256", preAuthenticationEncoding(payloadType, payload), key, sig))) {
    throw new Error(
      hint && keys.length > 0
        ? `${path} was altered: its signature does not match its contents.`
        : `${path} is signed by an untrusted key. To trust the signer, list its public key under trust.modelKeys.`,
    );
  }
  const { subject, predicate } = parseJson(path, payload, statementSchema);
  const digest = rootDigest(predicate.resources);
  if (digest !== subject[0].digest.sha256) throw new Error(`${path} gives a digest that its files do not add up to.`);
  return {
    digest,
    files: new Map(predicate.resources.map((resource) => [resource.name, resource.digest])),
    ignored: predicate.serialization.ignore_paths,
  };
}

/** Base64 has spare bits before its padding, so without this check a changed byte could go unnoticed. */
function decode(path: string, base64: string): Buffer {
  const bytes = Buffer.from(base64, "base64");
  if (bytes.toString("base64") !== base64) throw new Error(`${path} was altered: its Base64 is not canonical.`);
  return bytes;
}

function rootDigest(resources: { digest: string }[]): string {
  return sha256(Buffer.from(resources.map((resource) => resource.digest).join(""), "hex"));
}

function hintOf(publicKey: KeyObject): string {
  return sha256(publicKey.export({ type: "spki", format: "pem" }));
}
