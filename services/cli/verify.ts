import { existsSync } from "node:fs";
import { ProofError } from "../../cells/proof/proof-error.ts";
import { storyOf } from "../../cells/proof/story.ts";
import { verifyBundle } from "../../cells/proof/verify.ts";
import { readTextFile } from "../config/text-file.ts";
import { UsageError } from "../config/usage-error.ts";
import { print, printJson } from "./output.ts";

const maxMb = 4;

export async function verify(file: string, options: { trust: string; json?: true }): Promise<void> {
  const trust = await readJson(options.trust);
  if (file !== "-" && !existsSync(file)) throw new UsageError(`There is no file ${file}.`);
  try {
    // A bundle that cannot even be read has failed to verify, which is not wrong usage.
    const bundle = await readJson(file).catch((error: Error) => Promise.reject(new ProofError(error.message)));
    const verified = verifyBundle(bundle, trust);
    const story = storyOf(verified);
    if (options.json) printJson({ verified: true, ...verified, story });
    else print(["Verified.", ...story].join("\n"));
  } catch (error) {
    if (!(error instanceof ProofError)) throw error;
    if (options.json) printJson({ verified: false, reason: error.message });
    throw new Error(`Verification failed. ${error.message}`);
  }
}

async function readJson(file: string): Promise<unknown> {
  const text = await readTextFile(file, maxMb);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${file} is not JSON: ${(error as Error).message}`);
  }
}
