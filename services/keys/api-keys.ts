import { hash, randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { isCredential } from "../../cells/device/credential.ts";
import type { AdminRole, KeyHolder, KeyListing } from "../store/keys.ts";
import type { Store } from "../store/store.ts";

/** How long a process may trust what it last read of a key. `revoke` waits this out. */
export const cacheMs = 500;

const keyShape = /^clo_([0-9a-f]{12})_[0-9a-f]{64}$/;

export type NewKey = { user: string; lifetimeMs?: number | undefined } & (
  | { workspace: string; agent?: string | undefined }
  | { role: AdminRole }
);

type DeviceCheck = (credential: string) => Promise<KeyHolder | undefined>;

/** A key is 256 random bits, so one fast hash protects it. Only that hash is stored. */
export class ApiKeys {
  readonly #store: Store;
  readonly #known = new LRUCache<string, Promise<KeyHolder | undefined>>({ max: 10_000, ttl: cacheMs });

  readonly #ofDevice: DeviceCheck | undefined;

  /** Without `ofDevice`, as on a lone cell, no device's credential is accepted. */
  constructor(store: Store, ofDevice?: DeviceCheck) {
    this.#ofDevice = ofDevice;
    this.#store = store;
  }

  /** `by` is the id of the operator's key, where the change came through the admin API. */
  async create(wanted: NewKey, by?: string): Promise<string> {
    const id = randomBytes(6).toString("hex");
    const key = `clo_${id}_${randomBytes(32).toString("hex")}`;
    const createdAtMs = Date.now();
    const expiresAtMs = wanted.lifetimeMs === undefined ? null : createdAtMs + wanted.lifetimeMs;
    const scope =
      "role" in wanted
        ? { workspace: "", agent: null, role: wanted.role }
        : { workspace: wanted.workspace, agent: wanted.agent ?? null, role: null };
    await this.#store.addKey(
      { id, hash: hash("sha256", key), user: wanted.user, ...scope, createdAtMs, expiresAtMs },
      by,
    );
    return key;
  }

  async holderOf(key: string): Promise<KeyHolder | undefined> {
    if (isCredential(key)) return this.#ofDevice?.(key);
    return isApiKey(key) ? this.holderOfDigest(hash("sha256", key)) : undefined;
  }

  async holderOfDigest(digest: string): Promise<KeyHolder | undefined> {
    let lookup = this.#known.get(digest);
    if (!lookup) {
      lookup = this.#store.findKey(digest);
      this.#known.set(digest, lookup);
    }
    const holder = await lookup;
    const endMs = Math.min(holder?.expiresAtMs ?? Infinity, holder?.leasedUntilMs ?? Infinity);
    return endMs > Date.now() ? holder : undefined;
  }

  /** Takes a key or its id. Once this resolves to true, no process of the cell accepts the key. */
  async revoke(keyOrId: string, by?: string): Promise<boolean> {
    const found = await this.#store.revokeKey(idOfKey(keyOrId), by);
    if (found) await cachesEmptied();
    return found;
  }
}

export const isApiKey = (key: string): boolean => keyShape.test(key);

export function idOfKey(keyOrId: string): string {
  return keyShape.exec(keyOrId)?.[1] ?? keyOrId;
}

export function cachesEmptied(): Promise<void> {
  return sleep(cacheMs + 10);
}

/** `lapsed`: the cell that made it has stopped vouching for it. */
export function stateOf({
  revokedAtMs,
  expiresAtMs,
  leasedUntilMs,
}: KeyListing): "revoked" | "expired" | "lapsed" | "valid" {
  if (revokedAtMs !== null) return "revoked";
  if ((expiresAtMs ?? Infinity) <= Date.now()) return "expired";
  return (leasedUntilMs ?? Infinity) <= Date.now() ? "lapsed" : "valid";
}
