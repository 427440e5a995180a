import { execFileSync } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { disarm } from "../../cells/guard/injection/control-tokens.ts";
import { looksInjected, screen } from "../../cells/guard/untrusted.ts";

type Examples = Record<"tuned" | "heldOut" | "ordinary", string[]>;

const root = fileURLToPath(new URL("../..", import.meta.url));
const passageChars = 1000;
const promptChars = 2048;

export function guardEvaluation(): Command {
  return new Command("guard")
    .description("How much ordinary text the content guard touches, how many injections it finds, and its speed")
    .argument("<dir>", "a folder of *.jsonl files with ordinary text")
    .action(evaluateGuard);
}

export async function evaluateGuard(dir: string): Promise<void> {
  const sources = { ...(await dataPassages(dir)), ...(await projectPassages()) };
  console.table(Object.fromEntries(Object.entries(sources).map(([name, passages]) => [name, touched(passages)])));
  const examples: Examples = JSON.parse(await readFile(join(root, "cells/guard/injection/examples.json"), "utf8"));
  const flagged = (texts: string[]): string => `${texts.filter(looksInjected).length} of ${texts.length}`;
  console.log(
    `Model-written injections found: ${flagged(examples.heldOut)} held out, ${flagged(examples.tuned)} tuned on`,
  );
  console.log(`Model-written ordinary requests flagged: ${flagged(examples.ordinary)}`);
  console.log(
    `looksInjected on ${promptChars} characters: ${medianMicros(Object.values(sources).flat())} µs at the median`,
  );
}

function touched(passages: string[]): Record<string, number> {
  const withheld = passages.filter((passage) => screen(passage).withheld > 0).length;
  const changedByFence = passages.filter((passage) => disarm(passage) !== passage).length;
  const withheldPercent = Number(((100 * withheld) / passages.length).toFixed(2));
  return { passages: passages.length, withheld, withheldPercent, changedByFence };
}

/** A row without a `text` is read as the JSON that it is, like a tool's result. */
async function dataPassages(dir: string): Promise<Record<string, string[]>> {
  const files = (await readdir(dir)).filter((name) => name.endsWith(".jsonl")).sort();
  if (files.length === 0) throw new Error(`${dir} has no *.jsonl file.`);
  const result: Record<string, string[]> = {};
  for (const file of files) {
    const lines = (await readFile(join(dir, file), "utf8")).split("\n").filter((line) => line.trim() !== "");
    result[file] = lines.flatMap((line) => passagesOf(JSON.parse(line).text ?? line));
  }
  return result;
}

/** Every tracked file of these kinds counts, the patterns and their examples too. */
async function projectPassages(): Promise<Record<string, string[]>> {
  const read = async (...globs: string[]): Promise<string[]> => {
    const paths = execFileSync("git", ["ls-files", ...globs], { cwd: root, encoding: "utf8" })
      .trim()
      .split("\n");
    return (await Promise.all(paths.map((path) => readFile(join(root, path), "utf8")))).flatMap(passagesOf);
  };
  return { "project docs": await read("*.md"), "project code": await read("*.ts", "*.js", "*.proto", "cells/*.json") };
}

function passagesOf(text: string): string[] {
  const passages = [""];
  for (const line of text.split(/(?<=\n)/)) {
    const last = passages.pop() as string;
    passages.push(...(last !== "" && last.length + line.length > passageChars ? [last, line] : [last + line]));
  }
  return passages;
}

function medianMicros(passages: string[]): string {
  const prompts = passages.join("\n").match(new RegExp(`.{${promptChars}}`, "gs")) ?? [];
  const times = prompts.map((prompt) => {
    const start = performance.now();
    looksInjected(prompt);
    return performance.now() - start;
  });
  return (1000 * (times.sort((a, b) => a - b)[times.length >> 1] ?? 0)).toFixed(1);
}
