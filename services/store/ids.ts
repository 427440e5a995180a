import { hash, randomFillSync } from "node:crypto";
import type { SaltedDigest } from "../../cells/turn/ports.ts";

// A call into the system's generator costs the same for 16 bytes as for 4,096.
const pool = Buffer.alloc(4096);
let used = pool.length;

function random(bytes: number): Buffer {
  if (used + bytes > pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += bytes;
  return pool.subarray(used - bytes, used);
}

/** The time, then 80 random bits. */
export function newId(): string {
  return Date.now().toString(36).padStart(9, "0") + random(10).toString("hex");
}

/** One call, since a hash object costs more to make and collect than a prompt does to hash. */
export function saltedDigest(content: string | Uint8Array): SaltedDigest {
  const salt = random(16).toString("hex");
  const salted = typeof content === "string" ? salt + content : Buffer.concat([Buffer.from(salt), content]);
  return { salt, sha256: hash("sha256", salted) };
}
