import { join } from "node:path";
import { type Bundle, openBundle, readSignature } from "./bundle.ts";
import { copyHashing } from "./copy.ts";
import type { Watch } from "./progress.ts";
import type { Shelf } from "./shelf.ts";
import { signatureFile } from "./signature.ts";
import { install, requireRoom } from "./stage.ts";

export type ImportRequest = Watch & Pick<Shelf, "modelsDir" | "trusted"> & { path: string; name: string };

/** Copies a bundle with its signer's own signature, so that ceasing to trust that key also stops the copy loading. */
export async function importModel(request: ImportRequest): Promise<Bundle> {
  const { trusted } = request;
  const original = await openBundle(request.path, trusted);
  const folder = await install(request.modelsDir, request.name, async (stage) => {
    await requireRoom(stage.folder, original.sizeBytes);
    const copy = (name: string): Promise<string> =>
      copyHashing(join(original.folder, name), join(stage.folder, name), request);
    await copy(signatureFile);
    for (const [name, digest] of (await readSignature(stage.folder, trusted)).files) {
      if ((await copy(name)) !== digest) {
        throw new Error(`${join(original.folder, name)} was altered: its SHA-256 is not the one that was signed.`);
      }
    }
  });
  return openBundle(folder, trusted);
}
