import { certificateEnvelope } from "../../cells/fabric/certificate.ts";
import { openDecree, revocationsSchema, type SignedDecree } from "../../cells/fabric/decree.ts";
import { type DecreeKind, decreeKinds } from "../../cells/fabric/head.ts";
import { compilePolicy, type Policy } from "../../cells/policy/policy.ts";
import { policySchema } from "../../cells/policy/schema.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { UsageError } from "../config/usage-error.ts";
import type { Identity } from "../fabric/authority.ts";
import { fingerprintOf, verifierOf } from "../fabric/ed25519.ts";
import { isEnrolled, loadIdentity } from "../fabric/identity.ts";
import { policyEvidence } from "../proof/policy-evidence.ts";
import type { Store } from "../store/store.ts";

/** How soon a process that is running learns what another has accepted. */
const pollMs = 2000;

/** Undefined until the device is enrolled: its own policy file rules it until then. */
export async function openStanding(config: CellConfig, store: Store): Promise<DeviceStanding | undefined> {
  if (!isEnrolled(config)) return undefined;
  const standing = new DeviceStanding(config, store, await loadIdentity(config));
  await standing.keepCertificate();
  await standing.reload();
  return standing;
}

/** Throws unless the root signed it and this version of Cloister can read it. */
export function checkedDecree(text: string, root: string): SignedDecree {
  const decree = openDecree(text, verifierOf(root));
  if (decree === "malformed")
    throw new UsageError("This is neither a grant nor a signed policy or list of revocations.");
  if (decree === "forged")
    throw new UsageError("A policy or list of revocations was changed, or is not by this device's root.");
  if (!(decree.kind === "policy" ? policySchema : revocationsSchema).safeParse(decree.body).success)
    throw new UsageError(`This Cloister is too old to read version ${decree.version} of the ${decree.kind}.`);
  return decree;
}

/** What the root says of an enrolled device, as far as it has heard. */
export class DeviceStanding {
  current: Policy = compilePolicy(policySchema.parse({ workspaces: [] }));
  identity: Identity;
  readonly versions: Record<DecreeKind, number> = { policy: 0, revocations: 0 };
  #revoked: string[] = [];
  readonly #config: CellConfig;
  readonly #store: Store;
  readonly #timer = setInterval(() => this.reload().catch(() => {}), pollMs).unref();

  constructor(config: CellConfig, store: Store, identity: Identity) {
    [this.#config, this.#store, this.identity] = [config, store, identity];
  }

  get trust(): { root: string; revoked: string[] } {
    return { root: this.identity.root, revoked: this.#revoked };
  }

  refusal(): Fault | undefined {
    const { serial, expiresAtMs } = this.identity.certificate;
    const state = this.#revoked.includes(serial) ? "been revoked" : expiresAtMs < Date.now() ? "expired" : undefined;
    const recovery = "Enrol it again, with `cloister device request`.";
    return state && new Fault(notice("forbidden", `This device's certificate has ${state}.`, { recovery }));
  }

  /** False if the device holds that version or a later one. */
  async adopt(decree: SignedDecree): Promise<boolean> {
    const { kind, version, digest, text, body } = decree;
    if (version <= this.versions[kind]) return false;
    if (kind === "policy")
      await this.#store.keepEvidence(policyEvidence(compilePolicy(policySchema.parse(body), body), decree));
    await this.#store.recordAction({ action: `${kind}.load`, name: `${kind}/${version}`, sha256: digest });
    await this.#store.keepRecord({ name: this.#nameOf(kind), version, value: text });
    await this.reload();
    return true;
  }

  keepCertificate(): Promise<void> {
    const { certificate, signed } = this.identity;
    const row = { name: certificate.serial, version: certificate.issuedAtMs, value: certificateEnvelope(signed) };
    return this.#store.keepEvidence({ kind: "certificate", ...row });
  }

  async reload(): Promise<void> {
    this.identity = await loadIdentity(this.#config);
    const records = await this.#store.readRecords();
    for (const kind of decreeKinds) {
      const record = records.find(({ name }) => name === this.#nameOf(kind));
      if (!record || record.version <= this.versions[kind]) continue;
      const { body, version } = checkedDecree(record.value, this.identity.root);
      if (kind === "revocations") this.#revoked = revocationsSchema.parse(body).serials;
      else this.current = { ...compilePolicy(policySchema.parse(body), body), holder: this.#config.device?.user };
      this.versions[kind] = version;
    }
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #nameOf(kind: DecreeKind): string {
    return `device/${fingerprintOf(this.identity.root)}/${kind}`;
  }
}
