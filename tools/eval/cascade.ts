import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Command } from "commander";
import { bestOf, isConfident } from "../../cells/proof/cascade.ts";
import { withCell } from "../../services/cli/cell.ts";
import { loadConfig } from "../../services/config/load.ts";
import type { Example } from "../../services/inference/calibration/examples.ts";
import { fitThreshold, separationOf } from "../../services/inference/calibration/fit.ts";
import { type Trial, tryExample } from "../../services/inference/calibration/trial.ts";
import { writeCell } from "../../test/support/cell.ts";

type Options = { half: number; precision: number };

type Halves = { model: string; tuning: Trial[]; held: Trial[] };

const models = { "smollm2-135m": "tiny", "smollm2-360m": "small" } as const;
const maxTokens = 48;

export function cascadeEvaluation(): Command {
  return new Command("cascade")
    .description("Accuracy and cost of a cascade of two models, beside each alone")
    .argument("<dir>", "the folder of search-documents.jsonl and search-questions.jsonl")
    .option("--half <count>", "questions to calibrate on, and as many to report on", Number, 60)
    .option("--precision <share>", "the target of calibration", Number, 0.8)
    .action(async (dir: string, { half, precision }: Options) =>
      report(await answersTo(await examplesIn(dir, 2 * half)), precision),
    );
}

/** One question for each passage, so that the halves share none and no prompt is cached. */
async function examplesIn(dir: string, count: number): Promise<Example[]> {
  const rows = async <Row>(name: string): Promise<Row[]> =>
    (await readFile(join(dir, name), "utf8"))
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const questions = await rows<{ question: string; doc: string; answers: { text: string }[] }>(
    "search-questions.jsonl",
  );
  const all = (await rows<{ id: string; text: string }>("search-documents.jsonl")).flatMap(({ id, text }) => {
    const asked = questions.find(({ doc }) => doc === id);
    if (!asked) return [];
    const prompt = `${text}\n\nAnswer from the passage, in a few words: ${asked.question}`;
    return { prompt, answers: asked.answers.map((answer) => answer.text) };
  });
  const step = Math.max(1, Math.floor(all.length / count));
  return all.filter((_, at) => at % step === 0).slice(0, count);
}

async function answersTo(examples: Example[]): Promise<Halves[]> {
  const written = await writeCell({ models, cell: { logLevel: "error" } });
  try {
    return await withCell(await loadConfig(written.config), async ({ get }) => {
      const principal = await (await get("store")).principalOf("legal", "anna");
      const [cell, { signal }] = [await get("cell"), new AbortController()];
      const ask = (model: string, example: Example): Promise<Trial> =>
        tryExample(cell, { principal, signal, model, maxTokens }, example);
      const all = Object.keys(models).map((model): Halves => ({ model, tuning: [], held: [] }));
      // Loading is no part of an answer's time, and taking turns spreads the machine's other load over both models.
      for (const { model } of all) await ask(model, { prompt: "Say yes.", answers: [] });
      for (const [at, example] of examples.entries()) {
        for (const { model, tuning, held } of all) (at % 2 === 0 ? tuning : held).push(await ask(model, example));
      }
      return all;
    });
  } finally {
    await written.stop();
  }
}

/** Each model has answered each question once. The cascade's own rule picks among those answers, and pays for each that it reached. */
function report(all: Halves[], precision: number): void {
  const stages = all.map(({ model, tuning, held }) => {
    const fit = fitThreshold(tuning, precision);
    console.log(JSON.stringify({ model, ...totals(held), separation: separationOf(held), calibration: fit }));
    return held.map((trial) => ({ ...trial, threshold: fit.threshold }));
  });
  const turns = (stages[0] ?? []).map((_, at) => {
    const answers = stages.flatMap((stage) => stage[at] ?? []);
    const reached = answers.slice(0, answers.findIndex(isConfident) + 1 || undefined);
    const kept = bestOf(reached) as (typeof reached)[number];
    return { ...kept, tokens: sum(reached, "tokens"), ms: sum(reached, "ms"), asked: reached.length };
  });
  const groups = {
    first: turns.filter((turn) => turn.asked === 1),
    later: turns.filter((turn) => turn.asked > 1 && isConfident(turn)),
    partial: turns.filter((turn) => !isConfident(turn)),
  };
  const shares = Object.entries(groups).map(([name, group]) => [name, `${totals(group).right}/${group.length} right`]);
  console.log(JSON.stringify({ model: "cascade", ...totals(turns), ...Object.fromEntries(shares) }));
}

function totals(trials: Trial[]): { questions: number; right: number; meanMs: number; meanTokens: number } {
  const mean = (key: "ms" | "tokens"): number => Math.round(sum(trials, key) / trials.length);
  const right = trials.filter((trial) => trial.right).length;
  return { questions: trials.length, right, meanMs: mean("ms"), meanTokens: mean("tokens") };
}

function sum(trials: Trial[], key: "ms" | "tokens"): number {
  return trials.reduce((total, trial) => total + trial[key], 0);
}
