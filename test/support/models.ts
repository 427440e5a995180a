import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { lock } from "proper-lockfile";
import { type Bundle, openBundle } from "../../services/models/bundle.ts";

export const testModelRefs = {
  tiny: "hf:HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0",
  small: "hf:HuggingFaceTB/SmolLM2-360M-Instruct:Q4_0",
  embedder: "hf:sentence-transformers/all-MiniLM-L6-v2:Q8_0",
};

/** One for a test that runs beside others. Otherwise the product chooses. */
export const modelThreads = Number(process.env.CLOISTER_TEST_THREADS) || undefined;

const modelsDir = process.env.CLOISTER_TEST_CACHE ?? fileURLToPath(new URL("../../.cache/models", import.meta.url));
const keyPath = join(modelsDir, "test-key.pem");

/** A real model, pulled once by the product's own code. Every test shares it: copy it before changing it. */
export async function testModel(which: keyof typeof testModelRefs): Promise<{ bundle: Bundle; publicKeyPem: string }> {
  const folder = join(modelsDir, which);
  if (!existsSync(folder)) await fill(which);
  const publicKey = createPublicKey(await signingKey());
  const publicKeyPem = publicKey.export({ type: "spki", format: "pem" }).toString();
  return { bundle: await openBundle(folder, [publicKey]), publicKeyPem };
}

/** Locked, because several test runs may share one cache. */
async function fill(which: keyof typeof testModelRefs): Promise<void> {
  await mkdir(modelsDir, { recursive: true });
  const release = await lock(keyPath, { realpath: false, retries: { retries: 1200, factor: 1, minTimeout: 500 } });
  try {
    if (!existsSync(keyPath)) {
      const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
      await writeFile(keyPath, privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600 });
    }
    if (existsSync(join(modelsDir, which))) return;
    const { pullModel } = await import("../../services/models/pull.ts");
    await pullModel({ ref: testModelRefs[which], name: which, modelsDir, signingKey: await signingKey() });
  } finally {
    await release();
  }
}

async function signingKey(): Promise<KeyObject> {
  return createPrivateKey(await readFile(keyPath));
}
