import { statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { trustSchema } from "../../../cells/proof/bundle.ts";
import { readNote } from "../../../cells/proof/note.ts";
import { read } from "../../../cells/proof/proof-error.ts";
import type { Finding, Kept } from "../../audit/examination.ts";
import { reportOf } from "../../audit/report.ts";
import { verifyExport } from "../../audit/verify-export.ts";
import { verifyStore } from "../../audit/verify-store.ts";
import { findingInWords, numberOf } from "../../audit/words.ts";
import { dataFolderOf } from "../../config/data-folder.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { postgresPlaceOf } from "../../store/postgres-place.ts";
import { configOf } from "../home.ts";
import { print, printJson } from "../output.ts";
import { readJson } from "../proof/verify.ts";
import { type FilterOptions, filterOf } from "./filter.ts";
import { readLines } from "./lines.ts";

const largeBytes = 8 * 2 ** 20;

type Options = FilterOptions & { trust?: string; checkpoint?: string[] };

export async function verify(file: string | undefined, options: Options & { json?: true }): Promise<void> {
  const finding = await examine(file, options);
  const { tally, ...rest } = finding;
  const counts = Object.entries(tally.by).map(([name, counted]) => [name, Object.fromEntries(counted)]);
  if (options.json) printJson({ ...rest, turns: tally.turns, actions: tally.actions, by: Object.fromEntries(counts) });
  requireVerified(finding);
  const outcomes = Array.from(tally.by.outcome, ([outcome, count]) => `, ${numberOf(count)} ${outcome}`).join("");
  const counted = `Turns: ${numberOf(tally.turns)}${outcomes}. Actions: ${numberOf(tally.actions)}.`;
  if (!options.json) print(["Verified.", ...findingInWords(finding), counted].join("\n"));
}

/** A failed verification is written too, since that is the report that somebody needs. */
export async function report(file: string | undefined, options: Options & { output?: string }): Promise<void> {
  const finding = await examine(file, options);
  const page = reportOf(finding, filterOf(options), Date.now());
  if (options.output === undefined) process.stdout.write(page);
  else await writeFile(options.output, page, { mode: 0o600 });
  requireVerified(finding);
}

function requireVerified(finding: Finding): void {
  if (!finding.verified) throw new Error(["Verification failed.", ...findingInWords(finding)].join("\n"));
}

async function examine(file: string | undefined, options: Options): Promise<Finding> {
  const demands = {
    filter: filterOf(options),
    kept: await Promise.all((options.checkpoint ?? []).map(readKept)),
    trust: options.trust === undefined ? undefined : await readTrust(options.trust),
  };
  if (file !== undefined) {
    if (!demands.trust)
      throw new UsageError("An export is verified against --trust FILE, which `cloister trust` prints.");
    const large = file === "-" || (statSync(file, { throwIfNoEntry: false })?.size ?? 0) > largeBytes;
    return verifyExport(readLines(file), large, demands);
  }
  const [config, { withCell }] = [await configOf(options), await import("../cell.ts")];
  const place = config.store ? { postgres: postgresPlaceOf(config.store) } : { file: dataFolderOf(config).store };
  return withCell(config, async ({ get }) =>
    verifyStore(await get("store"), place, { ...demands, trust: demands.trust ?? (await (await get("trust"))()) }),
  );
}

async function readTrust(file: string): Promise<unknown> {
  const trust = await readJson(file);
  return usable(file, () => read(trustSchema, trust, "trust file"));
}

/** Puts back the form that an editor or a mail program may have changed. */
async function readKept(file: string): Promise<Kept> {
  const lines = (await readTextFile(file, 1)).split(/[\r\n]+/).flatMap((line) => line.trim() || []);
  return { name: file, ...usable(file, () => readNote(`${lines.toSpliced(3, 0, "").join("\n")}\n`)) };
}

function usable<Value>(file: string, parse: () => Value): Value {
  try {
    return parse();
  } catch (error) {
    throw new UsageError(`Cannot use ${file}. ${(error as Error).message}`);
  }
}
