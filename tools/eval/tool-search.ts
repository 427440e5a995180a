import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { manifestOf } from "../../cells/tools/manifest.ts";
import { searchTools } from "../../cells/tools/search.ts";
import type { ToolDefinition } from "../../cells/tools/servers.ts";
import { type Row, readRows } from "./bfcl.ts";

type Question = { text: string; answer: string };

const server = "bfcl";
const tinyModel = fileURLToPath(new URL("../../.cache/models/tiny/model.gguf", import.meta.url));

export function toolSearchEvaluation(): Command {
  return new Command("tool-search")
    .description("With every tool granted: how often search finds the right one, and the size of the manifest")
    .argument("<dir>", "the folder of tools-*.jsonl")
    .action(evaluateToolSearch);
}

export async function evaluateToolSearch(dir: string): Promise<void> {
  const { tools, questions } = await readCatalog(dir);
  console.log(`${tools.length} tools`);
  console.table({
    "even questions (tuned on)": score(
      tools,
      questions.filter((_, index) => index % 2 === 0),
    ),
    "odd questions (held out)": score(
      tools,
      questions.filter((_, index) => index % 2 === 1),
    ),
    all: score(tools, questions),
  });
  await measureManifests(tools);
}

/** A server has one tool of each name, so the first definition of a name stands for all. */
async function readCatalog(dir: string): Promise<{ tools: ToolDefinition[]; questions: Question[] }> {
  const files = (await readdir(dir)).filter((name) => /^tools-.*\.jsonl$/.test(name)).sort();
  if (files.length === 0) throw new Error(`${dir} has no tools-*.jsonl file.`);
  const rows = (await Promise.all(files.map((file) => readRows(join(dir, file))))).flat();
  const tools = new Map<string, ToolDefinition>();
  for (const { name, description = "", parameters } of rows.flatMap((row) => row.tools)) {
    if (!tools.has(name)) tools.set(name, { name: `${server}.${name}`, description, parameters, digest: "" });
  }
  return { tools: [...tools.values()], questions: rows.flatMap(questionOf) };
}

function questionOf({ messages, expected }: Row): Question[] {
  const texts = messages.flatMap(({ parts }) => parts.map((part) => (part.type === "text" ? part.text : "")));
  return expected ? [{ text: texts.join("\n"), answer: `${server}.${expected[0]}` }] : [];
}

function score(tools: ToolDefinition[], questions: Question[]): Record<string, number> {
  const start = performance.now();
  const places = questions.map(({ text, answer }) =>
    searchTools(tools, text, 5).findIndex(({ name }) => name === answer),
  );
  const mean = (total: number): number => Number((total / questions.length).toFixed(1));
  return {
    questions: questions.length,
    firstPercent: mean(100 * places.filter((place) => place === 0).length),
    firstFivePercent: mean(100 * places.filter((place) => place >= 0).length),
    msEach: mean(performance.now() - start),
  };
}

async function measureManifests(tools: ToolDefinition[]): Promise<void> {
  if (!existsSync(tinyModel))
    throw new Error(`The manifest is measured with the tokenizer of ${tinyModel}, which is missing.`);
  const { getLlama } = await import("node-llama-cpp");
  const llama = await getLlama({ gpu: false, build: "never" });
  const model = await llama.loadModel({ modelPath: tinyModel, vocabOnly: true });
  const spread = tools.map((tool) => ({ ...tool, name: tool.name.slice(server.length + 1).replace(/[._]|$/, ".") }));
  for (const [where, granted] of Object.entries({ "one server": tools, "a server for each prefix": spread })) {
    console.log(`Manifest, ${where}: ${model.tokenize(manifestOf(granted)).length} tokens`);
  }
  await llama.dispose();
}
