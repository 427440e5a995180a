import { createPublicKey } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Command } from "commander";
import type { Model } from "../../cells/turn/model.ts";
import { LocalModels } from "../../services/inference/local-models.ts";
import { type Bundle, openBundle } from "../../services/models/bundle.ts";
import { testModel } from "../../test/support/models.ts";
import { type Row, readRows, rightArguments } from "./bfcl.ts";

type Options = { bundle?: string; key?: string; sets: string[]; from: number; every: number; verbose?: true };

type Call = { name: string; arguments: string };

export function toolsEvaluation(): Command {
  return new Command("tools")
    .description("Tool choice and arguments with tool_choice auto, at temperature 0")
    .argument("<dir>", "the folder of tools-simple.jsonl, tools-multiple.jsonl and tools-irrelevance.jsonl")
    .option("--bundle <dir>", "a model's bundle (default: the tests' SmolLM2 360M)")
    .option("--key <file>", "the PEM public key that signed the bundle")
    .option("--sets <names...>", "which files", ["simple", "multiple", "irrelevance"])
    .option("--from <row>", "the first row, from 0", Number, 0)
    .option("--every <rows>", "the step between rows", Number, 1)
    .option("--verbose", "print each row's calls to standard error")
    .action(evaluate);
}

async function evaluate(dir: string, options: Options): Promise<void> {
  const quiet = (): void => {};
  const models = new LocalModels(
    { idleUnloadSeconds: 0, maxQueued: 1 },
    [{ name: "model", bundle: await bundleOf(options), device: "auto", sequences: 1, contextTokens: 4096 }],
    { queueChanged: quiet, waited: quiet, loaded: quiet, unloaded: quiet, failedToLoad: quiet },
  );
  try {
    for (const set of options.sets) {
      const all = await readRows(join(dir, `tools-${set}.jsonl`));
      const rows = all.slice(options.from).filter((_, index) => index % options.every === 0);
      const score = { set, rows: rows.length, rightChoice: 0, rightArguments: 0, inputTokens: 0 };
      for (const row of rows) {
        const { calls, inputTokens } = await ask(models.model("model"), row);
        if (options.verbose) console.error(row.id, JSON.stringify(calls));
        const [call] = calls;
        const chosen = call?.name === row.expected?.[0];
        score.inputTokens += inputTokens;
        if (chosen) score.rightChoice++;
        if (chosen && call && row.expected && calls.length === 1 && call.arguments.endsWith("}")) {
          score.rightArguments += Number(rightArguments(JSON.parse(call.arguments), row.expected[1]));
        }
      }
      console.log(JSON.stringify(score));
    }
  } finally {
    await models.close();
  }
}

async function bundleOf({ bundle, key }: Options): Promise<Bundle> {
  if (bundle === undefined) return (await testModel("small")).bundle;
  if (key === undefined) throw new Error("--bundle needs --key.");
  return openBundle(bundle, [createPublicKey(await readFile(key))]);
}

/** Stops at the first word of an answer, which settles that no tool was chosen. */
async function ask(model: Model, { messages, tools }: Row): Promise<{ calls: Call[]; inputTokens: number }> {
  const answer = model.chat(
    {
      messages,
      tools,
      toolChoice: "auto",
      parallelToolCalls: true,
      format: { type: "text" },
      sampling: { temperature: 0, maxTokens: 256 },
    },
    { workspace: "eval", principal: "eval", signal: new AbortController().signal },
  );
  const calls: Call[] = [];
  let inputTokens = 0;
  for await (const events of answer) {
    for (const event of events) {
      const call = calls.at(-1);
      if (event.type === "usage") inputTokens = event.usage.inputTokens;
      if (event.type === "tool_call") calls.push({ name: event.name, arguments: "" });
      if (event.type === "tool_arguments" && call) call.arguments += event.text;
      if (event.type === "finish" && event.reason === "length" && call) call.arguments = "";
    }
    if (events.some((event) => event.type === "text")) break;
  }
  return { calls, inputTokens };
}
