import { existsSync } from "node:fs";
import { addAbortSignal, type Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { backUp } from "../../backup/back-up.ts";
import type { Header } from "../../backup/format.ts";
import { UsageError } from "../../config/usage-error.ts";
import { createWhole } from "../../config/whole-file.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, printJson, say } from "../output.ts";
import { stopSignals } from "../stop-signals.ts";

export async function backup(file: string, options: CellOption & { keys: boolean; json?: true }): Promise<void> {
  const piped = file === "-";
  if (piped && (process.stdout.isTTY || options.json))
    throw new UsageError(
      "With -, standard output is the backup: send it to a file or a pipe, with no --json or terminal.",
    );
  if (!piped && existsSync(file)) throw taken(file);
  const header = await backUp(await configOf(options), options.keys, (bytes) =>
    piped ? toOutput(bytes) : toFile(bytes, file),
  );
  if (options.json) printJson(summaryOf(header));
  else (piped ? say : print)(`Backed up ${inWords(header)}.`);
  say(
    options.keys
      ? "It is not encrypted, and holds people's content and the cell's private keys. Model bundles and the configuration are not in it."
      : "It is not encrypted, and holds people's content. Keys, model bundles and the configuration are not in it: a restore needs today's keys/log.pem.",
  );
}

export function summaryOf({ cell, version, takenAtMs, leaves, logKey, keys }: Header): object {
  return {
    cell,
    version,
    takenAtMs,
    leaves,
    logKey,
    keys: Object.keys(keys).filter((name) => keys[name as keyof typeof keys]),
  };
}

export function inWords({ cell, leaves, takenAtMs }: Header): string {
  return `${cell} as it was at ${new Date(takenAtMs).toISOString()}, with ${leaves} leaves`;
}

const taken = (file: string): Error => new UsageError(`${file} exists already. Name a new file.`);

async function toFile(bytes: Readable, file: string): Promise<void> {
  const made = await createWhole(file, addAbortSignal(stopSignals().stop, bytes)).catch(({ message }: Error) => {
    bytes.destroy();
    throw new Error(`No backup was written to ${file}: ${message.replace(/\.$/, "")}.`);
  });
  if (!made) throw taken(file);
}

function toOutput(bytes: Readable): Promise<void> {
  // For other commands, a reader that stops early is no failure.
  process.stdout.removeAllListeners("error");
  return pipeline(bytes, process.stdout).catch(({ message }: Error) => {
    throw new Error(`The backup is incomplete: ${message.replace(/\.$/, "")}.`);
  });
}
