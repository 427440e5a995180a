import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { usableCores } from "../../services/inference/resources.ts";
import { startCell } from "../../test/support/cell.ts";
import { testModel } from "../../test/support/models.ts";
import { chat, type Target } from "./chat-client.ts";
import { kvLayouts, startLlamaServer } from "./llama-server.ts";
import { conversation, sampling, type Work, warmUp, works } from "./local-work.ts";
import { median, residentMb } from "./measures.ts";

const shape = { sequences: 8, contextTokens: 8192 };
const arrivalGapMs = 170;

/** Local generation through HTTP, on the CPU, beside `--llama-server PATH` if that is given. */
export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      "llama-server": { type: "string" },
      threads: { type: "string", default: String(usableCores()) },
      rounds: { type: "string", default: "3" },
      only: { type: "string", default: "" },
    },
  });
  const [threads, rounds, binary] = [Number(values.threads), Number(values.rounds), values["llama-server"]];
  const cell = await startCell({
    models: { small: "small" },
    cell: { inference: { threads }, models: [{ name: "small", device: "cpu", ...shape }] },
  });
  const peers: (Target & { stop(): void })[] = [];
  try {
    const idleMb = residentMb(cell.pid);
    const { weightsPath } = (await testModel("small")).bundle;
    const peer = { weightsPath, threads, slots: shape.sequences, slotTokens: shape.contextTokens };
    if (binary) for (const layout of kvLayouts) peers.push(await startLlamaServer({ ...peer, binary }, layout));
    const targets = [{ name: "Cloister", url: cell.url, key: cell.key, model: "small" }, ...peers];
    // Every sequence is used once, so that the rounds measure a server that has been running.
    for (const target of targets) await tokensPerSecond(target, warmUp, 9000);

    console.log(`SmolLM2 360M Q4_0, ${threads} threads of ${cpus()[0]?.model}, Node.js ${process.versions.node}\n`);
    console.log(`Tokens a second over all clients: median (least to most) of ${rounds} rounds\n`);
    const columns = ["Work", ...targets.map(({ name }) => name), ...(binary ? ["Ratio to the faster"] : [])];
    for (const cells of [columns, columns.map(() => "---")]) console.log(`| ${cells.join(" | ")} |`);
    for (const [place, work] of works.entries()) {
      if (work.name.includes(values.only)) console.log(await compare(targets, work, rounds, place * 1000));
    }

    console.log("\nPrompt tokens evaluated, of all, at each turn of a conversation\n");
    for (const target of targets) console.log(`${target.name}: ${(await converse(target)).join(" ")}`);
    console.log(`\nThe cell without its model: ${idleMb} MB idle, ${residentMb(cell.pid)} MB after this work`);
  } finally {
    for (const peer of peers) peer.stop();
    await cell.stop();
  }
}

/** The servers take turns, a different one first in each round, and no prompt is sent to a server twice. */
async function compare(targets: Target[], work: Work, rounds: number, firstTurn: number): Promise<string> {
  const results = targets.map((target) => ({ target, rates: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    const first = round % results.length;
    for (const { target, rates } of [...results.slice(first), ...results.slice(0, first)]) {
      rates.push(await tokensPerSecond(target, work, firstTurn + round * work.clients * work.turnsEach));
    }
  }
  const cells = results.map(({ rates }) => {
    const [middle, least, most] = [median(rates), Math.min(...rates), Math.max(...rates)].map(Math.round);
    return `${middle} (${least} to ${most})`;
  });
  const [ours = 0, ...theirs] = results.map(({ rates }) => median(rates));
  if (theirs.length > 0) cells.push((ours / Math.max(...theirs)).toFixed(2));
  return `| ${[work.name, ...cells].join(" | ")} |`;
}

/** Output tokens over the whole time, from the first arrival to the last answer, so prompts count against it. */
async function tokensPerSecond(target: Target, work: Work, firstTurn: number): Promise<number> {
  const startedMs = performance.now();
  let tokens = 0;
  await Promise.all(
    Array.from({ length: work.clients }, async (_, client) => {
      await sleep(client * arrivalGapMs);
      for (let turn = 0; turn < work.turnsEach; turn++) {
        const { outputTokens } = await chat(target, work.request(firstTurn + client * work.turnsEach + turn));
        tokens += outputTokens;
      }
    }),
  );
  return tokens / ((performance.now() - startedMs) / 1000);
}

async function converse(target: Target): Promise<string[]> {
  const messages = [{ role: "system", content: "You are a travel guide. Answer in two sentences." }];
  const evaluated: string[] = [];
  for (const content of conversation) {
    messages.push({ role: "user", content });
    const { text, inputTokens, cachedTokens } = await chat(target, { ...sampling, messages, max_tokens: 32 });
    messages.push({ role: "assistant", content: text });
    evaluated.push(`${inputTokens - cachedTokens}/${inputTokens}`);
  }
  return evaluated;
}
