import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../services/config/usage-error.ts";
import { trustedModelKeys } from "../../services/keys/signing-keys.ts";
import { type Bundle, openBundle } from "../../services/models/bundle.ts";
import { bundleFolder } from "../../services/models/stage.ts";
import { copyTree } from "./stage.ts";

/** Copies bundles that `keyFile` signed to `models/`, and checks every byte of the copies. */
export async function stageModels(folders: string[], keyFile: string | undefined, to: string): Promise<Bundle[]> {
  if (folders.length === 0) return [];
  if (!keyFile) throw new UsageError("--model needs --model-key, the public key that signed it.");
  const trusted = await trustedModelKeys({ trust: { modelKeys: [keyFile] } });
  const bundles: Bundle[] = [];
  for (const folder of folders) {
    const { name } = await openBundle(folder, trusted);
    if (bundles.some((other) => other.name === name)) throw new UsageError(`Two models are named ${name}.`);
    const copy = bundleFolder(join(to, "models"), name);
    copyTree(folder, copy);
    const bundle = await openBundle(copy, trusted);
    await bundle.verifyFiles();
    bundles.push(bundle);
  }
  // Written from the parsed key, so that a private key given by mistake does not travel.
  writeFileSync(join(to, "models.pub"), trusted.map((key) => key.export({ type: "spki", format: "pem" })).join(""));
  writeFileSync(join(to, "models.txt"), bundles.map(({ purpose, name }) => `${purpose} ${name}\n`).join(""));
  return bundles;
}
