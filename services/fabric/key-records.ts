import { z } from "zod";
import { payloadOf } from "../../cells/fabric/signed.ts";
import { userSchema } from "../../cells/policy/words.ts";
import { adminRoles, type KeyListing } from "../store/keys.ts";
import type { Store } from "../store/store.ts";
import type { Authority } from "./authority.ts";
import type { Ignored } from "./fabric.ts";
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
  store: Pick<Store, "listKeys" | "mergeKeys">;
  wallMs(): number;
  ignore(reason: Ignored): void;
};

/** A revocation has a name of its own, so that no renewal can overwrite it. */
const nameOf = ({ id, revokedAtMs }: KeyListing): string => `${revokedAtMs === null ? "key" : "revoked"}.${id}`;

/** Keeps the store's API keys and the bucket's records of them alike. */
export class KeyRecords {
  readonly #parts: KeyRecordParts;
  /** The bucket's sound records, and when the lease of each ends. */
  readonly published = new Map<string, number>();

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
      const key = typeof opened === "string" ? opened : { ...opened.value, issuer: opened.by.serial };
      if (typeof key === "string" || nameOf(key) !== name) ignore(typeof key === "string" ? key : "forged");
      else {
        keys.push({ ...key, leasedUntilMs: Math.min(key.leasedUntilMs, wallMs() + leaseMs + dayMs) });
        this.published.set(name, key.leasedUntilMs);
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
    const { authority, registry, store, wallMs } = this.#parts;
    for (const key of await store.listKeys(id)) {
      const [name, nowMs] = [nameOf(key), wallMs()];
      const leasedUntilMs = this.published.get(name);
      if ((key.expiresAtMs ?? Infinity) < nowMs - dayMs) {
        if (key.issuer === null) await this.#withdraw(key.id);
      } else if (
        key.revokedAtMs === null
          ? key.issuer === null && (leasedUntilMs ?? 0) < nowMs + leaseMs - renewAfterMs
          : !leasedUntilMs
      ) {
        await registry.put(
          name,
          authority.vouch("key", recordSchema.parse({ ...key, leasedUntilMs: nowMs + leaseMs })),
        );
      }
    }
  }

  async #withdraw(id: string): Promise<void> {
    for (const name of [`key.${id}`, `revoked.${id}`]) {
      if (this.published.delete(name)) await this.#parts.registry.remove(name);
    }
  }
}
