import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { usableCores } from "../../services/inference/resources.ts";
import type { Shape } from "../../services/inference/shape.ts";
import { startCell } from "../../test/support/cell.ts";
import { testModel } from "../../test/support/models.ts";
import { type Answer, chat, type Target } from "./chat-client.ts";
import { kvLayouts, startLlamaServer } from "./llama-server.ts";
import { chance } from "./local-texts.ts";
import { sum, usageOf } from "./local-usage.ts";
import { dossier, followUp, type Work, warmUp, works } from "./local-work.ts";
import { median } from "./measures.ts";

type Options = {
  threads: number;
  rounds: number;
  seed: number;
  conversations: number;
  binary: string | undefined;
  layouts: string[];
  peers: Target[];
};

/** What one server did over all rounds of one work. */
type Tally = { target: Target; rates: number[]; answers: Answer[]; cpuMs: number };

const ours = "Cloister";
const returning = { name: "returning conversations", sequences: 4, contextTokens: 4096 };

/**
 * Local generation through HTTP, on the CPU. `--llama-server PATH` is started with the same weights and shape. A
 * `--peer NAME=URL` already serves them as the model `small`, and `--pid NAME=PID` adds its CPU and memory.
 */
export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      "llama-server": { type: "string" },
      layout: { type: "string", multiple: true, default: kvLayouts },
      peer: { type: "string", multiple: true, default: [] },
      pid: { type: "string", multiple: true, default: [] },
      threads: { type: "string", default: String(usableCores()) },
      rounds: { type: "string", default: "3" },
      seed: { type: "string", default: "1" },
      conversations: { type: "string", default: "12" },
      only: { type: "string", default: "" },
    },
  });
  const pids = new Map(values.pid.map(named));
  const peers = values.peer.map(named).map(([name, url]) => {
    return { name, url, key: "none", model: "small", pid: pids.has(name) ? Number(pids.get(name)) : undefined };
  });
  const [threads, rounds, seed] = [Number(values.threads), Number(values.rounds), Number(values.seed)];
  const conversations = Number(values.conversations);
  if (![threads, rounds, seed, conversations].every((each) => Number.isInteger(each) && each > 0)) {
    throw new Error("--threads, --rounds, --seed and --conversations take whole numbers from 1.");
  }
  const options = {
    threads,
    rounds,
    seed,
    conversations,
    peers,
    binary: values["llama-server"],
    layouts: values.layout,
  };
  const wanted = ({ name }: { name: string }): boolean => values.only.split(",").some((part) => name.includes(part));
  if (![...works, returning].some(wanted)) throw new Error(`No work has "${values.only}" in its name.`);

  console.log(`SmolLM2 360M Q4_0, ${threads} threads of ${cpus()[0]?.model}, Node.js ${process.versions.node}\n`);
  const times = ["First token, ms: median, worst", "Request, ms: median, worst", "CPU, ms a request", "Peak MB"];
  const columns = ["Work", "Server", "Tokens a second (least to most)", ...times, `${ours}'s speed as a multiple`];
  for (const cells of [columns, columns.map(() => "---")]) console.log(`| ${cells.join(" | ")} |`);
  if (works.some(wanted)) {
    await withServers({ sequences: 8, contextTokens: 8192 }, options, async (targets) => {
      for (const work of works.filter(wanted)) await compare(targets, work, options);
    });
  }
  if (wanted(returning)) await withServers(returning, options, (targets) => compareReturns(targets, options));
}

function named(argument: string): [name: string, value: string] {
  const [, name, value] = /^([^=]+)=(.+)$/.exec(argument) ?? [];
  if (name === undefined || value === undefined) throw new Error(`${argument} is not NAME=VALUE.`);
  return [name, value];
}

async function withServers(
  { sequences, contextTokens }: Shape,
  { threads, binary, layouts, peers }: Options,
  measure: (targets: Target[]) => Promise<void>,
): Promise<void> {
  const cell = await startCell({
    models: { small: "small" },
    cell: { inference: { threads }, models: [{ name: "small", device: "cpu", sequences, contextTokens }] },
  });
  const started: (Target & { stop(): void })[] = [];
  try {
    const { weightsPath } = (await testModel("small")).bundle;
    const peer = { weightsPath, threads, slots: sequences, slotTokens: contextTokens };
    if (binary) for (const layout of layouts) started.push(await startLlamaServer({ ...peer, binary }, layout));
    const targets = [{ name: ours, url: cell.url, key: cell.key, model: "small", pid: cell.pid }, ...started, ...peers];
    // Every sequence is used once, so that the rounds measure a server that has been running.
    for (const target of targets) await ask(target, warmUp, 0);
    await measure(targets);
  } finally {
    for (const peer of started) peer.stop();
    await cell.stop();
  }
}

async function compare(targets: Target[], work: Work, { rounds, seed }: Options): Promise<void> {
  const firstTurn = (seed * works.length + works.indexOf(work)) * 10_000;
  const turns = work.clients * work.turnsEach;
  const tallies = await inTurns(targets, rounds, (target, round) => ask(target, work, firstTurn + round * turns));
  report(work.name, tallies, ({ rates, answers }) =>
    work.peerRequest ? 1 / median(answers.map(({ totalMs }) => totalMs)) : median(rates),
  );
}

/** The conversations come back in the order that they left, so each has lost its sequence since. */
async function compareReturns(targets: Target[], { rounds, seed, conversations }: Options): Promise<void> {
  const histories = new Map<string, object[]>();
  const say = async (target: Target, step: number, content: string): Promise<Answer[]> => {
    const key = `${target.name} ${step % conversations}`;
    const messages = [...(histories.get(key) ?? []), { role: "user", content }];
    const answer = await chat(target, { temperature: 0, messages, max_tokens: 8 });
    histories.set(key, [...messages, { role: "assistant", content: answer.text }]);
    return [answer];
  };
  const byFirstToken = ({ answers }: Tally): number => 1 / median(answers.map(({ firstMs }) => firstMs));
  const opened = await inTurns(targets, conversations, (target, step) => say(target, step, dossier(seed * 100 + step)));
  const promptTokens = median(opened.flatMap(({ answers }) => answers.map(({ inputTokens }) => inputTokens)));
  report(`evaluating ${Math.round(promptTokens)} tokens`, opened, byFirstToken);
  report(
    `${conversations} ${returning.name}`,
    await inTurns(targets, conversations * rounds, (target, step) => say(target, step, followUp(step))),
    byFirstToken,
  );
}

/** The servers take turns, a different one first in each round. A rate is over the whole time, prompts included. */
async function inTurns(
  targets: Target[],
  rounds: number,
  play: (target: Target, round: number) => Promise<Answer[]>,
): Promise<Tally[]> {
  const tallies = targets.map((target): Tally => ({ target, rates: [], answers: [], cpuMs: 0 }));
  for (let round = 0; round < rounds; round++) {
    const first = round % tallies.length;
    for (const tally of [...tallies.slice(first), ...tallies.slice(0, first)]) {
      const usedMs = (): number => usageOf(tally.target.pid)?.cpuMs ?? Number.NaN;
      const [beforeMs, startedMs] = [usedMs(), performance.now()];
      const answers = await play(tally.target, round);
      tally.rates.push((1000 * sum(answers.map(({ outputTokens }) => outputTokens))) / (performance.now() - startedMs));
      tally.cpuMs += usedMs() - beforeMs;
      tally.answers.push(...answers);
    }
  }
  return tallies;
}

async function ask(target: Target, work: Work, firstTurn: number): Promise<Answer[]> {
  const request = (target.name !== ours && work.peerRequest) || work.request;
  const answers: Answer[] = [];
  await Promise.all(
    Array.from({ length: work.clients }, async (_, client) => {
      for (let each = 0; each < work.turnsEach; each++) {
        const turn = firstTurn + client * work.turnsEach + each;
        await sleep(-Math.log(1 - chance(turn, "pause")) * work.pauseMs);
        answers.push(await chat(target, request(turn)));
      }
    }),
  );
  return answers;
}

function report(work: string, tallies: Tally[], speedOf: (tally: Tally) => number): void {
  const [own = 0] = tallies.map(speedOf);
  const whole = (value: number | undefined): string =>
    value === undefined || Number.isNaN(value) ? "" : value.toFixed(0);
  const spread = (values: number[]): string => `${whole(median(values))}, ${whole(Math.max(...values))}`;
  for (const tally of tallies) {
    const { target, rates, answers, cpuMs } = tally;
    const cells = [
      `${whole(median(rates))} (${whole(Math.min(...rates))} to ${whole(Math.max(...rates))})`,
      spread(answers.map(({ firstMs }) => firstMs)),
      spread(answers.map(({ totalMs }) => totalMs)),
      whole(cpuMs / answers.length),
      whole(usageOf(target.pid)?.peakMb),
      target.name === ours ? "" : (own / speedOf(tally)).toFixed(2),
    ];
    console.log(`| ${[work, target.name, ...cells].join(" | ")} |`);
  }
}
