import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import { openDecree, revocationsSchema, type SignedDecree } from "../../cells/fabric/decree.ts";
import { type DecreeKind, decreeKinds, headSchema } from "../../cells/fabric/head.ts";
import type { Member } from "../../cells/fabric/member.ts";
import { isSignedAs, payloadOf, type Signed } from "../../cells/fabric/signed.ts";
import { compilePolicy, type Policy } from "../../cells/policy/policy.ts";
import { policySchema } from "../../cells/policy/schema.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { policyEvidence } from "../proof/policy-evidence.ts";
import type { Store } from "../store/store.ts";
import type { Authority } from "./authority.ts";
import type { Ignored } from "./fabric.ts";
import type { Records } from "./records.ts";
import type { Entry, Registry } from "./transport.ts";

export const maxDecreeMb = 64;

type Versions = Pick<Member, "policyVersion" | "revocationsVersion">;

export type CharterParts = {
  authority: Authority;
  registry: Registry;
  records: Records;
  store: Pick<Store, "recordAction" | "revokeKeysOf" | "keepEvidence">;
  ignore(reason: Ignored): void;
  adopted(decree: SignedDecree): void;
  /** The root signed it, and this version of Cloister cannot read it. */
  unreadable(decree: SignedDecree): void;
};

/** What the root has decreed, as far as this cell knows: the policy, and the revoked certificates. */
export class Charter {
  policy: Policy = compilePolicy(policySchema.parse({ workspaces: [] }));
  readonly held: Partial<Record<DecreeKind, SignedDecree>> = {};
  readonly #parts: CharterParts;
  /** The newest that the root is known to have signed. */
  readonly #newest = { policy: 0, revocations: 0 };

  constructor(parts: CharterParts) {
    this.#parts = parts;
    for (const kind of decreeKinds) {
      const kept = openDecree(parts.records.kept.get(kind)?.value ?? "", parts.authority.root);
      if (typeof kept !== "string") this.#prepare(kept)?.enact();
    }
  }

  get versions(): Versions {
    return { policyVersion: this.#version("policy"), revocationsVersion: this.#version("revocations") };
  }

  get behind(): boolean {
    return this.#newest.policy > this.#version("policy") || this.#newest.revocations > this.#version("revocations");
  }

  heads(): Signed[] {
    return Object.values(this.held).map(({ head }) => head);
  }

  /** Learns from another cell's heads what it holds, and whether this cell is behind. */
  hear(heads: Signed[]): Versions {
    const theirs = { policy: 0, revocations: 0 };
    for (const head of heads.slice(0, decreeKinds.length)) {
      const ours = Object.values(this.held).find((held) => Buffer.compare(held.head.payload, head.payload) === 0);
      if (!ours && !isSignedAs("head", head, this.#parts.authority.root)) continue;
      const { kind, version } = ours ?? payloadOf(head, headSchema);
      theirs[kind] = version;
      this.#newest[kind] = Math.max(this.#newest[kind], version);
    }
    return { policyVersion: theirs.policy, revocationsVersion: theirs.revocations };
  }

  /** Adopts a newer decree once it is on disk. Returns the entry's version, or 0 if it is ignored. */
  async take({ name, value }: Entry): Promise<number> {
    const decree = value.length > 0 ? openDecree(unpacked(value), this.#parts.authority.root) : undefined;
    if (decree === undefined) return 0;
    const held = typeof decree === "string" ? undefined : this.held[decree.kind];
    if (typeof decree === "string" || decree.kind !== name)
      this.#parts.ignore(typeof decree === "string" ? decree : "forged");
    else if (held && decree.version <= held.version && decree.text !== held.text) this.#parts.ignore("rolled_back");
    else {
      if (decree.version > (held?.version ?? 0)) await this.#adopt(decree);
      return decree.version;
    }
    return 0;
  }

  /** Reads the bucket once, for a command that does not follow it. */
  async refresh(): Promise<void> {
    for (const kind of decreeKinds) {
      const entry = await this.#parts.registry.get(kind);
      if (entry) await this.take(entry);
    }
  }

  async publish(decree: SignedDecree, by?: string): Promise<void> {
    const { registry, store } = this.#parts;
    const { kind, version, digest, text } = decree;
    const entry = await registry.get(kind);
    if (entry) await this.take(entry);
    const newest = Math.max(this.#newest[kind], this.#version(kind));
    if (version < newest || (version === newest && this.held[kind] && text !== this.held[kind].text)) {
      const message = `This is version ${version} of the ${kind}, and the fabric has version ${newest}. A cell never goes back.`;
      throw new Fault(notice("invalid_request", message, { recovery: "Sign it again, with the root's own folder." }));
    }
    await store.recordAction({ action: `${kind}.apply`, name: `${kind}/${version}`, sha256: digest, by });
    await registry.put(kind, packed(text), entry?.revision ?? 0);
    if (version > this.#version(kind)) await this.#adopt(decree);
  }

  /** Puts back what the bucket has lost, or been rolled back from. */
  async restore(kind: DecreeKind, there: { version: number; revision: number } | undefined): Promise<void> {
    const held = this.held[kind];
    if (held && held.version > (there?.version ?? 0))
      await this.#parts.registry.put(kind, packed(held.text), there?.revision ?? 0);
  }

  async #adopt(decree: SignedDecree): Promise<void> {
    const { store, records, authority, adopted } = this.#parts;
    const { kind, version, digest, text, body } = decree;
    const prepared = this.#prepare(decree);
    if (!prepared) return;
    if (prepared.policy) await store.keepEvidence(policyEvidence(prepared.policy, decree));
    if (kind === "revocations")
      await store.revokeKeysOf(
        revocationsSchema.parse(body).serials.filter((serial) => !authority.revoked.has(serial)),
      );
    await store.recordAction({ action: `${kind}.load`, name: `${kind}/${version}`, sha256: digest });
    await records.keep(kind, version, text);
    if (version <= this.#version(kind)) return;
    prepared.enact();
    adopted(decree);
  }

  /** Returns what puts it in force. A cell that cannot read a decree stays behind, and so refuses. */
  #prepare(decree: SignedDecree): { policy: Policy | undefined; enact(): void } | undefined {
    const { kind, version, body } = decree;
    this.#newest[kind] = Math.max(this.#newest[kind], version);
    const { data } = (kind === "policy" ? policySchema : revocationsSchema).safeParse(body);
    if (!data) return void this.#parts.unreadable(decree);
    const policy = "serials" in data ? undefined : compilePolicy(data, body);
    const enact = (): void => {
      if ("serials" in data) this.#parts.authority.revoked = new Set(data.serials);
      this.policy = policy ?? this.policy;
      this.held[kind] = decree;
    };
    return { policy, enact };
  }

  #version(kind: DecreeKind): number {
    return this.held[kind]?.version ?? 0;
  }
}

function packed(text: string): Buffer {
  return brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 6 } });
}

function unpacked(value: Uint8Array): string {
  try {
    return brotliDecompressSync(value, { maxOutputLength: maxDecreeMb * 2 ** 20 }).toString();
  } catch {
    return "";
  }
}
