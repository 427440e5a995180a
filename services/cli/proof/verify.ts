import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { journalType } from "../../../cells/device/chain.ts";
import { verifyJournal } from "../../../cells/device/verify.ts";
import { verify as verifyBundle } from "../../../cells/proof/library.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { countOf } from "../numbers.ts";
import { print, printJson } from "../output.ts";

const maxMb = 128;

type Options = { trust: string; input?: string; output?: string; witnesses?: string; head?: string; json?: true };

export async function verify(file: string, options: Options): Promise<void> {
  const trust = await readJson(options.trust);
  if (file !== "-" && !existsSync(file)) throw new UsageError(`There is no file ${file}.`);
  const demands = {
    input: await bytesOf(options.input),
    output: await bytesOf(options.output),
    witnesses: countOf("--witnesses", options.witnesses),
  };
  const head = options.head === undefined ? undefined : await readJson(options.head);
  // A bundle that cannot even be read has failed to verify, which is not wrong usage.
  const verdict = await readJson(file).then(
    (read) => {
      const isJournal = (read as { type?: unknown } | null)?.type === journalType;
      if (isJournal ? Object.values(demands).some((each) => each !== undefined) : head !== undefined)
        throw new UsageError(
          "--head is for a journal, and --input, --output and --witnesses are for a receipt's bundle.",
        );
      return isJournal ? verifyJournal(read, trust, head) : verifyBundle(read, trust, demands);
    },
    ({ message }: Error) => ({ verified: false as const, reason: message }),
  );
  if (options.json) printJson(verdict);
  if (!verdict.verified) throw new Error(`Verification failed. ${verdict.reason}`);
  if (!options.json) print(["Verified.", ...verdict.story].join("\n"));
}

async function bytesOf(file: string | undefined): Promise<Uint8Array | undefined> {
  if (file === undefined) return undefined;
  if (!existsSync(file)) throw new UsageError(`There is no file ${file}.`);
  if ((await stat(file)).size > maxMb * 2 ** 20) throw new UsageError(`${file} is larger than ${maxMb} MB.`);
  return readFile(file);
}

export async function readJson(file: string): Promise<unknown> {
  const text = await readTextFile(file, maxMb);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${file} is not JSON: ${(error as Error).message}`);
  }
}
