import { existsSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../../config/usage-error.ts";
import { type Bundle, openBundle } from "../../models/bundle.ts";
import { importModel } from "../../models/import.ts";
import { type Entry, inventory } from "../../models/inventory.ts";
import type { Watch } from "../../models/progress.ts";
import { createProgressDisplay, megabytes } from "../../models/progress-display.ts";
import { pullModel } from "../../models/pull.ts";
import type { Shelf } from "../../models/shelf.ts";
import { signFolder } from "../../models/sign.ts";
import { signatureFile } from "../../models/signature.ts";
import { readSigningKey } from "../../models/signing-key.ts";
import { parseRef } from "../../models/source/ref.ts";
import { bundleFolder } from "../../models/stage.ts";
import { confirm } from "../confirm.ts";
import { table } from "../table.ts";

type InstallOptions = { name: string; yes?: boolean | undefined };

export async function pull(ref: string, options: InstallOptions, shelf: Shelf): Promise<void> {
  // Nobody should be asked about replacing a bundle only to hear of a typing mistake afterwards.
  parseRef(ref);
  await installing(options, shelf, (signal) => pullWithProgress(ref, options.name, shelf, signal));
}

export function pullWithProgress(ref: string, name: string, shelf: Shelf, signal?: AbortSignal): Promise<Bundle> {
  return withProgress(signal, (watch) => pullModel({ ...shelf, ...watch, ref, name }));
}

export async function importBundle(path: string, options: InstallOptions, shelf: Shelf): Promise<void> {
  requireFolder(path);
  const { name } = options;
  await installing(options, shelf, (signal) =>
    wholeCopyOf(path, name, shelf).catch(() =>
      withProgress(signal, (watch) => importModel({ ...shelf, ...watch, path, name })),
    ),
  );
}

/** A pod imports at every start, and its volume need not have room for a second copy. Throws if there is none. */
async function wholeCopyOf(path: string, name: string, { modelsDir, trusted }: Shelf): Promise<Bundle> {
  const held = await openBundle(bundleFolder(modelsDir, name), trusted);
  const signatureIn = (folder: string): Promise<Buffer> => readFile(join(folder, signatureFile));
  const offered = await openBundle(path, trusted);
  if (!(await signatureIn(held.folder)).equals(await signatureIn(offered.folder))) throw new Error("It differs.");
  await held.verifyFiles();
  return held;
}

/** `shelf` is called only without `key`, so that a machine with no cell can sign. */
export async function sign(
  path: string,
  options: { key?: string | undefined },
  shelf: () => Promise<Shelf>,
): Promise<void> {
  requireFolder(path);
  const key = options.key === undefined ? (await shelf()).signingKey : await readSigningKey(options.key);
  report(await withProgress(undefined, (watch) => signFolder(path, key, watch)));
}

export async function list(options: { json?: boolean | undefined }, shelf: Shelf): Promise<void> {
  const entries = await inventory(shelf);
  const header = ["NAME", "PURPOSE", "SIZE", "SOURCE", "DIGEST", "TRUSTED"];
  process.stdout.write(`${options.json ? JSON.stringify(entries, null, 2) : table([header, ...entries.map(row)])}\n`);
}

function row(entry: Entry): string[] {
  if (!entry.trusted) return [entry.name, "-", "-", "-", "-", `no: ${entry.problem}`];
  const source = (entry.source ?? "-") + (entry.revision ? `@${entry.revision.slice(0, 7)}` : "");
  return [entry.name, entry.purpose, megabytes(entry.sizeBytes), source, entry.digest.slice(0, 12), "yes"];
}

/** Turns Ctrl-C into an abort, so that the half-built bundle is removed and the downloads are kept. */
async function installing(
  { name, yes = false }: InstallOptions,
  shelf: Shelf,
  install: (signal: AbortSignal) => Promise<Bundle>,
): Promise<void> {
  if (existsSync(bundleFolder(shelf.modelsDir, name))) await confirm(`Replace the bundle ${name}?`, yes);
  const interrupted = new AbortController();
  const abort = (): void => interrupted.abort();
  process.on("SIGINT", abort).on("SIGTERM", abort);
  try {
    report(await install(interrupted.signal));
  } finally {
    process.off("SIGINT", abort).off("SIGTERM", abort);
  }
  // A name such as 1.7 or null would not be a string in YAML.
  const scalar = /^(?!(true|false|null)$)[a-z]/i.test(name) ? name : `"${name}"`;
  process.stderr.write("To use it, have this under models: in cell.yaml, and restart the cell:\n");
  process.stderr.write(`  - { name: ${scalar}, bundle: ${scalar} }\n`);
}

async function withProgress(signal: AbortSignal | undefined, work: (watch: Watch) => Promise<Bundle>): Promise<Bundle> {
  const display = createProgressDisplay(process.stderr);
  try {
    return await work({ signal, onProgress: display.show });
  } finally {
    display.stop();
  }
}

function requireFolder(path: string): void {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new UsageError(`${path} is not a folder. For a lone GGUF file, use \`cloister model pull\`.`);
}

function report({ name, purpose, sizeBytes, digest }: Bundle): void {
  process.stdout.write(`${table([[name, purpose, megabytes(sizeBytes), `sha256:${digest}`]])}\n`);
}
