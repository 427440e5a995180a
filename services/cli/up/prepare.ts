import { existsSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { basename, dirname, join, resolve } from "node:path";
import { type Document, isSeq } from "yaml";
import type { Purpose } from "../../../cells/turn/model.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import { dataFolderOf } from "../../config/data-folder.ts";
import { type Listen, listenError, parseListen } from "../../config/listen.ts";
import { UsageError } from "../../config/usage-error.ts";
import { openShelf } from "../../keys/signing-keys.ts";
import { openBundle } from "../../models/bundle.ts";
import { say } from "../output.ts";

/** Fails now, and not after a download of gigabytes. */
export async function checkPortFree(listen: string): Promise<void> {
  const server = createServer();
  await new Promise((free, taken) =>
    server.once("error", taken).listen(parseListen(listen) as Listen, () => server.close(free)),
  ).catch((error: unknown) => {
    throw new Error(`${listenError(listen, error).message} For example: cloister up --listen 127.0.0.1:8090`);
  });
}

/** Gets the model unless the cell has it, and lists it in cell.yaml before the others of its purpose. */
export async function addModel(document: Document, config: CellConfig, ref: string, purpose: Purpose): Promise<void> {
  const name = nameOf(ref);
  const shelf = await openShelf(config);
  const folder = join(dataFolderOf(config).models, name);
  const bundle = existsSync(folder) ? await openBundle(folder, shelf.trusted) : await pull(ref, name, config);
  if (bundle.purpose !== purpose) throw new UsageError(`${ref} is a model for ${bundle.purpose}, not for ${purpose}.`);
  const listed = document.get("models");
  const models = isSeq(listed) ? listed : document.createNode<unknown[]>([]);
  const at = (models.toJSON() as { bundle?: string }[]).findIndex((model) => model.bundle === name);
  const [entry = document.createNode({ name, bundle: name }, { flow: true })] =
    at < 0 ? [] : models.items.splice(at, 1);
  models.items.unshift(entry);
  document.set("models", models);
}

async function pull(ref: string, name: string, config: CellConfig): ReturnType<typeof openBundle> {
  say(`Getting ${ref}`);
  return (await import("../model.ts")).pullWithProgress(ref, name, await openShelf(config));
}

function nameOf(ref: string): string {
  const last = ref.startsWith("hf:") ? basename(ref) : basename(resolve(ref));
  const name = last
    .toLowerCase()
    .replace(/(-\d{5}-of-\d{5})?\.gguf|-gguf/g, "")
    .replace(/[^a-z0-9._]+/g, "-");
  return name.replace(/^[^a-z0-9]+/, "").slice(0, 64) || "model";
}

export async function writeWhole(file: string, text: string): Promise<void> {
  const staged = join(dirname(file), `.${basename(file)}.new`);
  await writeFile(staged, text, { flush: true });
  await rename(staged, file);
}
