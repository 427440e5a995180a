import { createHash, randomFillSync } from "node:crypto";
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

export function saltedDigest(content: string | Uint8Array): SaltedDigest {
  const salt = random(16);
  return { salt: salt.toString("hex"), sha256: createHash("sha256").update(salt).update(content).digest("hex") };
}
