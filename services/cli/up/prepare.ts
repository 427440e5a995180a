import { fork } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { basename, dirname, join, resolve } from "node:path";
import { type Document, isSeq } from "yaml";
import type { Purpose } from "../../../cells/turn/model.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import { type Listen, listenError, parseListen } from "../../config/listen.ts";
import { UsageError } from "../../config/usage-error.ts";
import { openShelf } from "../../keys/signing-keys.ts";
import { openBundle } from "../../models/bundle.ts";
import { say } from "../output.ts";
import { firstShapeOf } from "./defaults.ts";
import type { PullOrder, PullResult } from "./pull-process.ts";

/** Fails now, and not after a download of gigabytes. */
export async function checkPortFree(listen: string): Promise<void> {
  const server = createServer();
  await new Promise((free, taken) =>
    server.once("error", taken).listen(parseListen(listen) as Listen, () => server.close(free)),
  ).catch((error: unknown) => {
    throw new Error(`${listenError(listen, error).message} For example: cloister up --listen 127.0.0.1:8090`);
  });
}

/** Gets the model unless the cell has it, and lists it first in cell.yaml. */
export async function addModel(document: Document, config: CellConfig, ref: string, purpose: Purpose): Promise<void> {
  const { short, unique } = namesOf(ref);
  const shelf = await openShelf(config);
  const folder = join(shelf.modelsDir, unique);
  if (!existsSync(folder)) await pull({ ref, name: unique, config });
  const bundle = await openBundle(folder, shelf.trusted);
  if (bundle.purpose !== purpose) throw new UsageError(`${ref} is a model for ${bundle.purpose}, not for ${purpose}.`);

  const listed = document.get("models");
  const models = isSeq(listed) ? listed : document.createNode<unknown[]>([]);
  const entries = models.toJSON() as { name: string; bundle?: string }[];
  const at = entries.findIndex((entry) => entry.bundle === unique);
  const name = entries.some((entry) => entry.name.toLowerCase() === short) ? unique : short;
  models.items.unshift(
    at < 0
      ? document.createNode({ name, bundle: unique, ...firstShapeOf(ref) }, { flow: true })
      : models.items.splice(at, 1)[0],
  );
  document.set("models", models);
}

async function pull(order: PullOrder): Promise<void> {
  say(`Getting ${order.ref}`);
  const child = fork(createRequire(import.meta.url).resolve("#pull-process"), [JSON.stringify(order)]);
  let result: PullResult = { failure: `Getting ${order.ref} was interrupted. Run this again to go on.` };
  child.once("message", (sent: PullResult) => {
    result = sent;
  });
  await once(child, "exit");
  if (result.failure) throw result.usage ? new UsageError(result.failure) : new Error(result.failure);
}

/** Many models are called `model.gguf`, so a bundle's name also stands for where it came from. */
function namesOf(ref: string): { short: string; unique: string } {
  const source = ref.startsWith("hf:") ? ref : resolve(ref);
  const changedMs = ref.startsWith("hf:") ? 0 : statSync(source, { throwIfNoEntry: false })?.mtimeMs;
  const words = basename(source)
    .toLowerCase()
    .replace(/(-\d{5}-of-\d{5})?\.gguf|-gguf/g, "");
  const short =
    words
      .replace(/[^a-z0-9._]+/g, "-")
      .replace(/^[^a-z0-9]+|^auto$/, "")
      .slice(0, 50) || "model";
  return { short, unique: `${short}-${hash("sha256", `${source} ${changedMs}`).slice(0, 6)}` };
}

export async function writeWhole(file: string, text: string): Promise<void> {
  const staged = join(dirname(file), `.${basename(file)}.new`);
  await writeFile(staged, text, { flush: true });
  await rename(staged, file);
}
