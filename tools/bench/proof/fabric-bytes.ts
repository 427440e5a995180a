import { generateKeyPairSync, randomBytes, sign } from "node:crypto";
import type { Certificate } from "../../../cells/fabric/certificate.ts";
import { type Envelope, envelopeOf, type Sign, signAs } from "../../../cells/fabric/signed.ts";
import type { VerificationBundle } from "../../../cells/proof/bundle.ts";
import { cosign } from "../../../cells/proof/cosignature.ts";
import { readNote } from "../../../cells/proof/note.ts";
import type { Store } from "../../../services/store/store.ts";

/** Gives the store what an enrolled cell keeps, and returns how much its bundles grow. The keys are only of the right size. */
export async function fabricBytes(store: Store): Promise<number> {
  const { privateKey } = generateKeyPairSync("ed25519");
  const signer: Sign = (message) => sign(null, message, privateKey);
  const [publicKey, logKey, nowMs] = [randomBytes(32), await store.verifierKey(), Date.now()];
  const key = publicKey.toString("base64url");
  const certify = (cell: string): Envelope => {
    const place = { cell, region: "eu/de", clearance: "secret", signingKey: key, sealKey: key, logKey };
    const certificate: Certificate = {
      ...place,
      serial: randomBytes(12).toString("hex"),
      issuedAtMs: nowMs,
      expiresAtMs: nowMs,
    };
    return envelopeOf("certificate", signAs("certificate", certificate, signer));
  };
  const [leaf] = await store.listLeaves({ kind: "completed", limit: 1 });
  const bundleNow = async (): Promise<VerificationBundle | undefined> => (await store.findLeaf(leaf?.id ?? ""))?.bundle;
  const alone = await bundleNow();
  const { checkpoint, size } = await store.evidenceFor(0);
  const cells = ["eu-2", "eu-3"];
  const lines = cells.map((cell) => cosign(readNote(checkpoint).body, { cell, publicKey }, signer, nowMs));
  const value = { checkpoint: checkpoint + lines.join(""), witnesses: cells.map(certify) };
  await store.keepEvidence({ kind: "cosigned", name: String(size), version: size, value });
  await store.keepEvidence({ kind: "certificate", name: "own", version: nowMs, value: certify("eu-1") });
  const enrolled = await bundleNow();
  const policies = enrolled?.policies.map((policy) => {
    const head = { kind: "policy", version: 1, digest: policy.root, parts: policy.root };
    return { ...policy, head: envelopeOf("head", signAs("head", head, signer)) };
  });
  return Buffer.byteLength(JSON.stringify({ ...enrolled, policies })) - Buffer.byteLength(JSON.stringify(alone));
}
