import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import type { Lines } from "../../backup/draft.ts";
import { checkBackup, type Restored, restore } from "../../backup/restore.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import { UsageError } from "../../config/usage-error.ts";
import { readLines } from "../audit/lines.ts";
import { confirm } from "../confirm.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, printJson, say } from "../output.ts";
import { inWords, summaryOf } from "./backup.ts";

type Options = CellOption & { check?: true; otherLog?: true; newKeys?: string; yes?: true; json?: true };

export async function restoreFrom(file: string, options: Options): Promise<void> {
  if (file === "-" && process.stdin.isTTY) throw new UsageError("Pipe the backup in, or name its file.");
  const config = await configOf(options);
  if (options.check) {
    const header = await checkBackup(config, linesOfBackup(file));
    if (options.json) return printJson(summaryOf(header));
    return print(`This is a whole backup of ${inWords(header)}, signed by ${header.logKey}.`);
  }
  const restored = await restore(config, linesOfBackup(file), {
    otherLog: options.otherLog ?? false,
    newKeys: options.newKeys,
    confirm: (question) => confirm(question, options.yes ?? false),
  });
  const { header, ...done } = restored;
  const remarks = remarksOn(restored, config, options.newKeys);
  if (options.json) return printJson({ backup: summaryOf(header), ...done, remarks });
  print(`Restored ${inWords(header)}, signed by ${header.logKey}.`);
  print(`Epoch ${done.epoch} of its log begins with ${done.receipt}.`);
  for (const remark of remarks) say(remark);
}

export async function* linesOfBackup(file: string): Lines {
  let damage: string | undefined;
  const unzipped = (bytes: Readable): Readable =>
    pipeline(bytes, createGunzip({ chunkSize: 2 ** 18 }), () => {}).on("error", ({ code }: NodeJS.ErrnoException) => {
      if (code?.startsWith("Z_"))
        damage = code === "Z_BUF_ERROR" ? "it is cut short" : "it is damaged, or is no backup";
    });
  try {
    yield* readLines(file, unzipped);
  } catch (error) {
    throw damage ? new Error(damage) : error;
  }
}

function remarksOn(restored: Restored, { fabric, store }: CellConfig, newKeys: string | undefined): string[] {
  const { closedTurns, stoppedRuns, voidedDecisions, carried, kept, strayTables } = restored;
  return [
    `Closed open turns (${closedTurns}), stopped unfinished runs (${stoppedRuns}), and voided open decisions and approvals (${voidedDecisions}). Everyone must sign in again.`,
    carried
      ? `Carried forward from the replaced store: revoked keys (${carried.revokedKeys}) and erased people (${carried.erasedPeople}).`
      : `No later store of this log could be read. People who were erased after the backup are back: erase them again. ${fabric ? "Revoked keys are revoked again as the cell reads them from NATS." : "Keys that were revoked after it work again: check `cloister key list`."}`,
    "Documents, sessions and readers that were removed after the backup are back, and later spending is not counted.",
    `The log has a new key. Take a new backup, and give auditors and tool servers what \`cloister trust\` prints now.${store ? " Copy keys/log.pem to each replica that has a folder of its own." : ""}`,
    newKeys && `The cell starts only with the keys in ${newKeys}. Put them in the place of its own.`,
    fabric &&
      "Its witnesses will raise an alarm if they saw more of the log. End each with `cloister admin witness reset`.",
    kept && `What it replaced is in ${kept}, with people's content. Delete it when you no longer need it.`,
    strayTables.length > 0 &&
      `This version does not know the tables ${strayTables.join(", ")}. Drop those that the newer one made before you upgrade again.`,
  ].filter((remark) => typeof remark === "string");
}
