import type { z } from "zod";
import { readTextFile } from "./text-file.ts";
import { UsageError } from "./usage-error.ts";

/** Reads a small file that Cloister wrote and a person carried. */
export async function readJsonFile<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
  what: string,
): Promise<z.output<Schema>> {
  const text = await readTextFile(file, 1);
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw new UsageError(`${file === "-" ? "Standard input" : file} is not ${what}, or is damaged.`);
  }
}
