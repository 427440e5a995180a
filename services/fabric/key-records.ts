import { z } from "zod";
import type { Certificate } from "../../cells/fabric/certificate.ts";
import { payloadOf } from "../../cells/fabric/signed.ts";
import { userSchema } from "../../cells/policy/words.ts";
import { adminRoles, type KeyListing } from "../store/keys.ts";
import type { Store } from "../store/store.ts";
import type { Authority } from "./authority.ts";
import type { Ignored } from "./fabric.ts";
import type { Roster } from "./roster.ts";
import type { Entry, Registry } from "./transport.ts";

const dayMs = 86_400_000;

/** A key dies with the cell that made it, this long after that cell last vouched for it. */
const leaseMs = 30 * dayMs;
const renewAfterMs = dayMs;

const recordSchema = z.object({
  id: z.string().regex(/^[0-9a-f]{12}$/),
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  user: userSchema,
  workspace: z.string().regex(/^[\w.-]{0,64}$/),
  agent: z
    .string()
    .regex(/^[\w.:@-]{1,128}$/)
    .nullable(),
  role: z.enum(adminRoles).nullable(),
  createdAtMs: z.int(),
  expiresAtMs: z.int().nullable(),
  revokedAtMs: z.int().nullable(),
  leasedUntilMs: z.int(),
});

export type KeyRecordParts = {
  authority: Authority;
  registry: Registry;
  roster: Pick<Roster, "trustedSinceMs">;
  store: Pick<Store, "listKeys" | "mergeKeys">;
  wallMs(): number;
  ignore(reason: Ignored): void;
};

/** A revocation has a name of its own, so that no renewal can overwrite it. */
const nameOf = ({ id, revokedAtMs }: Pick<KeyListing, "id" | "revokedAtMs">): string =>
  `${revokedAtMs === null ? "key" : "revoked"}.${id}`;

/** Keeps the store's API keys and the bucket's records of them alike. */
export class KeyRecords {
  readonly #parts: KeyRecordParts;
  /** The bucket's records that were sound when they came. */
  readonly published = new Map<string, { by: Certificate; leasedUntilMs: number }>();

  constructor(parts: KeyRecordParts) {
    this.#parts = parts;
  }

  /** Returns whether all were sound. */
  async take(entries: Entry[]): Promise<boolean> {
    const { authority, store, ignore, wallMs } = this.#parts;
    const keys: KeyListing[] = [];
    for (const { name, value } of entries) {
      this.published.delete(name);
      if (value.length === 0) continue;
      const opened = authority.open("key", value, (statement) => payloadOf(statement, recordSchema));
      if (typeof opened === "string" || nameOf(opened.value) !== name)
        ignore(typeof opened === "string" ? opened : "forged");
      else {
        const { by, value: key } = opened;
        keys.push({
          ...key,
          issuer: by.serial,
          leasedUntilMs: Math.min(key.leasedUntilMs, wallMs() + leaseMs + dayMs),
        });
        this.published.set(name, { by, leasedUntilMs: key.leasedUntilMs });
      }
    }
    if (keys.length > 0) await store.mergeKeys(keys);
    return keys.length === entries.length;
  }

  /** Reads one key's records, for a command that does not follow the bucket. */
  async fetch(id: string): Promise<void> {
    if (!recordSchema.shape.id.safeParse(id).success) return;
    const entries = await Promise.all([`key.${id}`, `revoked.${id}`].map((name) => this.#parts.registry.get(name)));
    await this.take(entries.filter((entry) => entry !== undefined));
  }

  /** Publishes what the bucket lacks: this cell's keys, and every revocation that it knows. */
  async publish(id?: string): Promise<void> {
    const { authority, registry, store, roster, wallMs } = this.#parts;
    const keys = await store.listKeys(id);
    // What a cell made before or while it was revoked must not come alive with its next certificate.
    const { trustedSinceMs } = roster;
    const distrusted = keys.filter(
      (key) => key.issuer === null && key.revokedAtMs === null && key.createdAtMs < trustedSinceMs,
    );
    for (const key of distrusted) key.revokedAtMs = wallMs();
    if (distrusted.length > 0) await store.mergeKeys(distrusted);
    if (authority.objectionTo(authority.identity.certificate)) return;
    for (const key of keys) {
      const nowMs = wallMs();
      if ((key.expiresAtMs ?? Infinity) < nowMs - dayMs) {
        if (key.issuer === null) await this.#withdraw(key.id);
      } else if (this.#lacks(key, nowMs)) {
        await registry.put(
          nameOf(key),
          authority.vouch("key", recordSchema.parse({ ...key, leasedUntilMs: nowMs + leaseMs })),
        );
      }
    }
  }

  /** A record counts only while its signer does, so a revocation outlives the cell that made it. */
  #lacks(key: KeyListing, nowMs: number): boolean {
    const there = this.published.get(nameOf(key));
    const sound = there && !this.#parts.authority.objectionTo(there.by) ? there : undefined;
    if (key.revokedAtMs !== null) return !sound;
    return key.issuer === null && (sound?.leasedUntilMs ?? 0) < nowMs + leaseMs - renewAfterMs;
  }

  async #withdraw(id: string): Promise<void> {
    for (const name of [`key.${id}`, `revoked.${id}`]) {
      if (this.published.delete(name)) await this.#parts.registry.remove(name);
    }
  }
}
