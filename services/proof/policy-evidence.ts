import type { SignedDecree } from "../../cells/fabric/decree.ts";
import { envelopeOf } from "../../cells/fabric/signed.ts";
import type { Policy } from "../../cells/policy/policy.ts";
import { partsOf } from "../../cells/proof/policy-parts.ts";
import type { EvidenceRow } from "../store/proof/evidence.ts";

/** It must be on disk before any receipt names the policy. */
export function policyEvidence(policy: Policy, decree?: SignedDecree): EvidenceRow {
  const parts = partsOf(policy);
  return {
    kind: "policy",
    name: parts.root,
    version: decree?.version ?? 0,
    value: { ...parts, head: decree && envelopeOf("head", decree.head) },
  };
}
