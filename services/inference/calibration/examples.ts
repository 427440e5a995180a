import { z } from "zod";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";

export type Example = { prompt: string; answers: string[] };

const maxExamples = 10_000;
const maxMb = 32;

const accepted = z
  .union([z.string(), z.number().transform(String)], "must be text")
  .refine((answer) => wordsOf(answer) !== "", "has no letter or digit");

const exampleSchema = z.object(
  {
    prompt: z.string("must be text").trim().min(1, "is empty"),
    answers: z.array(accepted, "must be a list of accepted answers").min(1, "is empty"),
  },
  'must be an object with "prompt" and "answers"',
);

export async function readExamples(path: string): Promise<Example[]> {
  const lines = (await readTextFile(path, maxMb)).split(/\r\n?|\n/);
  const examples = lines.flatMap((line, at) => (line.trim() ? exampleIn(line.trim(), `${path}, line ${at + 1}`) : []));
  if (examples.length === 0 || examples.length > maxExamples)
    throw new UsageError(`${path} has ${examples.length} examples. It needs from 1 to ${maxExamples}.`);
  return examples;
}

function exampleIn(line: string, place: string): Example {
  let written: unknown;
  try {
    written = JSON.parse(line);
  } catch {
    throw new UsageError(`${place}: this is not JSON. Each example is one object, on a line of its own.`);
  }
  const { data, error } = exampleSchema.safeParse(written);
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => `${path.join(".") || "it"} ${message}`);
  throw new UsageError(`${place}: ${problems.slice(0, 3).join("; ")}.`);
}

/** Whether an accepted answer is among the words of `said`, whatever their case and punctuation. */
export function isRight(said: string, { answers }: Example): boolean {
  const words = ` ${wordsOf(said)} `;
  return answers.some((answer) => words.includes(` ${wordsOf(answer)} `));
}

const segmenter = new Intl.Segmenter("und", { granularity: "word" });

function wordsOf(text: string): string {
  const segments = [...segmenter.segment(text.normalize("NFKC").toLowerCase())];
  return segments.flatMap(({ segment, isWordLike }) => (isWordLike ? segment : [])).join(" ");
}
