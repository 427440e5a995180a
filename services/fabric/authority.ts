import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { LRUCache } from "lru-cache";
import { type Certificate, certificateSchema } from "../../cells/fabric/certificate.ts";
import {
  isSignedAs,
  payloadOf,
  type Sign,
  type Signed,
  type SignedKind,
  signAs,
  type Verify,
} from "../../cells/fabric/signed.ts";
import { VouchedSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import { verifierOf } from "./ed25519.ts";
import type { Ignored } from "./fabric.ts";

/** An enrolled cell's keys, and the root's word for them. */
export type Identity = { root: string; certificate: Certificate; signed: Signed; sign: Sign; sealSecret: Uint8Array };

type Known = { certificate: Certificate; verify: Verify };

/** Says who is who: the root's key, less what it has revoked. */
export class Authority {
  readonly identity: Identity;
  readonly root: Verify;
  revoked: ReadonlySet<string> = new Set();
  readonly #wallMs: () => number;
  readonly #verifierOf: typeof verifierOf;
  readonly #known = new LRUCache<string, Known>({ max: 10_000 });

  constructor(identity: Identity, wallMs: () => number, verifier = verifierOf) {
    this.identity = identity;
    this.root = verifier(identity.root);
    this.#wallMs = wallMs;
    this.#verifierOf = verifier;
  }

  objectionTo({ serial, expiresAtMs }: Certificate): Ignored | undefined {
    return this.revoked.has(serial) ? "revoked" : expiresAtMs < this.#wallMs() ? "uncertified" : undefined;
  }

  /** Whatever the root once certified, in force or not. */
  recognise(signed: Signed | undefined): Known | undefined {
    if (!signed) return undefined;
    const name = Buffer.from(signed.payload).toString("latin1");
    if (!this.#known.has(name) && isSignedAs("certificate", signed, this.root)) {
      const certificate = payloadOf(signed, certificateSchema);
      this.#known.set(name, { certificate, verify: this.#verifierOf(certificate.signingKey) });
    }
    return this.#known.get(name);
  }

  vouch(kind: SignedKind, payload: Uint8Array | object): Uint8Array {
    const { signed: certificate, sign } = this.identity;
    return toBinary(VouchedSchema, create(VouchedSchema, { certificate, statement: signAs(kind, payload, sign) }));
  }

  /** `read` may throw on what is malformed. */
  open<Value>(
    kind: SignedKind,
    data: Uint8Array,
    read: (statement: Signed) => Value,
  ): { by: Certificate; value: Value } | Ignored {
    try {
      const { certificate, statement } = fromBinary(VouchedSchema, data);
      if (!statement) return "malformed";
      const known = this.recognise(certificate);
      if (!known) return "uncertified";
      if (!isSignedAs(kind, statement, known.verify)) return "forged";
      return this.objectionTo(known.certificate) ?? { by: known.certificate, value: read(statement) };
    } catch {
      return "malformed";
    }
  }
}
