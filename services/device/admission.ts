import {
  type Claim,
  claimSchema,
  credentialMs,
  isCredential,
  readCredential,
  skewMs,
} from "../../cells/device/credential.ts";
import { type Certificate, certificateSchema } from "../../cells/fabric/certificate.ts";
import { isSignedAs, payloadOf } from "../../cells/fabric/signed.ts";
import { explain } from "../../cells/policy/explain.ts";
import { clears } from "../../cells/policy/labels.ts";
import { insidePin } from "../../cells/policy/residency.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { standingOf } from "../../cells/turn/site.ts";
import type { Authority } from "../fabric/authority.ts";
import { verifierOf } from "../fabric/ed25519.ts";
import type { FabricNode } from "../fabric/node.ts";
import type { KeyHolder } from "../store/keys.ts";
import type { Store } from "../store/store.ts";

/** A fresh credential of a device that the root once certified, in force or not. */
export function openCredential(
  { root }: Authority,
  key: string,
): { certificate: Certificate; claim: Claim } | undefined {
  try {
    const signed = isCredential(key) && readCredential(key);
    if (!signed || !isSignedAs("device", signed.certificate, root)) return undefined;
    const certificate = payloadOf(signed.certificate, certificateSchema);
    if (!isSignedAs("credential", signed.claim, verifierOf(certificate.signingKey))) return undefined;
    const claim = payloadOf(signed.claim, claimSchema);
    const leftMs = claim.expiresAtMs - Date.now();
    return claim.serial === certificate.serial && leftMs > 0 && leftMs <= credentialMs + skewMs
      ? { certificate, claim }
      : undefined;
  } catch {
    return undefined;
  }
}

/** The device's user, cleared no higher than the device. It throws where the workspace's content may not be on it. */
export async function holderOfDevice(
  fabric: FabricNode | undefined,
  store: Store,
  key: string,
): Promise<KeyHolder | undefined> {
  const opened = fabric && openCredential(fabric.authority, key);
  if (!fabric || !opened) return undefined;
  if (fabric.charter.behind) await fabric.caughtUp();
  const { certificate, claim } = opened;
  if (fabric.authority.objectionTo(certificate) || !certificate.device || claim.workspace === null) return undefined;
  const { policy } = fabric.charter;
  const who = { user: certificate.device.user, workspace: claim.workspace };
  const standing = standingOf({ ...certificate, tier: "sovereign" }, policy, who);
  if (standing.askerClearance === null) throw new Fault(explain("not_member", standing));
  const recovery = "Use a device that is certified for this workspace's region and label.";
  const ceiling = standing.cell.clearance as string;
  if (!insidePin(standing.workspace.pin, certificate.region))
    throw new Fault(
      notice("forbidden", `The device ${certificate.cell} is outside the pin of ${who.workspace}.`, { recovery }),
    );
  if (!clears(policy.labels, ceiling, standing.label))
    throw new Fault(
      notice("classification_refused", `The device ${certificate.cell} is not cleared for ${standing.label}.`, {
        recovery,
      }),
    );
  return {
    principal: { ...(await store.principalOf(who.workspace, who.user)), ceiling },
    key: `device-${certificate.cell}`,
    agent: null,
    role: null,
    expiresAtMs: claim.expiresAtMs,
    leasedUntilMs: null,
  };
}
