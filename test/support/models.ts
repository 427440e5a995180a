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

/** Settings for a test's model. By default one clears over a gigabyte for its contexts, and first looks for a GPU. */
export const modest = { device: "cpu", sequences: 2, contextTokens: 1024 } as const;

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

async function fill(which: keyof typeof testModelRefs): Promise<void> {
  await mkdir(modelsDir, { recursive: true });
  await makeOnce(keyPath, () => {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    return writeFile(keyPath, privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600 });
  });
  await makeOnce(join(modelsDir, which), async () => {
    const { pullModel } = await import("../../services/models/pull.ts");
    await pullModel({ ref: testModelRefs[which], name: which, modelsDir, signingKey: await signingKey() });
  });
}

/** Locked, because several processes may share one cache. */
async function makeOnce(path: string, make: () => Promise<void>): Promise<void> {
  const retries = { retries: 6000, factor: 1, minTimeout: 100 };
  const release = await lock(`${path}.making`, { realpath: false, stale: 60_000, retries });
  try {
    if (!existsSync(path)) await make();
  } finally {
    await release();
  }
}

async function signingKey(): Promise<KeyObject> {
  return createPrivateKey(await readFile(keyPath));
}
