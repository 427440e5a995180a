import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { countOf } from "../../services/cli/numbers.ts";
import { UsageError } from "../../services/config/usage-error.ts";
import type { CellSetup } from "../../test/support/cell.ts";
import { withCleanup } from "./cleanup.ts";
import { latencyOf, median } from "./measures.ts";
import { offer } from "./open-loop.ts";
import { answered, notSent, type Outcome, type Sender, senderOf, type Work } from "./overload/sender.ts";
import { cores, metered, pin } from "./processes.ts";
import {
  frontier,
  governedWorkspace,
  keysFor,
  relaying,
  requireVerified,
  serveCell,
  targetOf,
} from "./relay/governed.ts";
import { type Line, report } from "./report.ts";
import { startScript } from "./start-script.ts";
import { type Texts, textsFrom } from "./text.ts";

type Case = Work & { model: string; setup: CellSetup; clients: number; tricklePerSecond: number };

const cases: Record<string, Case> = {
  // With small prompts, one core could not offer ten times what the other serves.
  relay: { model: "frontier", setup: {}, length: 100_000, patienceMs: 15_000, clients: 32, tricklePerSecond: 10 },
  model: {
    model: "tiny",
    setup: {
      models: { tiny: "tiny" },
      cell: { models: [frontier, { name: "tiny", device: "cpu", contextTokens: 1024 }], inference: { threads: 1 } },
    },
    length: 120,
    maxTokens: 8,
    patienceMs: 30_000,
    clients: 16,
    tricklePerSecond: 0.5,
  },
};

const factor = 10;
const floodKeys = 8;
const warmSeconds = 8;
const capacitySeconds = 5;
const maxRecoverySeconds = 120;

type Result = { summary: Line; outcomes: Line[] };

/** Ten times capacity from one workspace, while another sends a trickle. */
export async function run(args: string[]): Promise<void> {
  const one = { type: "string" } as const;
  const { values } = parseArgs({ args, options: { only: one, seconds: one, text: one, json: { type: "boolean" } } });
  const chosen = Object.entries(cases).filter(([row]) => row === (values.only ?? row));
  if (chosen.length === 0) throw new UsageError(`--only takes ${Object.keys(cases).join(" or ")}.`);
  const [seconds, texts] = [countOf("--seconds", values.seconds) ?? 20, await textsFrom(values.text)];
  pin(process.pid, cores.load);
  const results: Result[] = [];
  for (const [row, each] of chosen) results.push(await measure(row, each, seconds, texts));
  const tables = [
    { title: `${factor} times capacity for ${seconds} s.`, lines: results.map(({ summary }) => summary) },
    { title: "What became of each request.", lines: results.flatMap(({ outcomes }) => outcomes) },
  ];
  report(tables, values.json);
  if (results.some(({ summary }) => summary.failed)) process.exitCode = 1;
}

function measure(row: string, work: Case, seconds: number, texts: Texts): Promise<Result> {
  return withCleanup(async (defer) => {
    console.error(`${row}…`);
    const vendor = await startScript(defer, "relay/vendor.ts");
    const policy = { workspaces: [governedWorkspace, { ...governedWorkspace, id: "other" }] };
    const cell = await serveCell(defer, relaying(vendor.url, { ...work.setup, policy }), cores.gateway);
    const senderFor = async (workspace: string, keys: number, length: number): Promise<Sender> => {
      const target = targetOf(cell, { model: work.model, keys: await keysFor(cell, "anna", keys, workspace) });
      return senderOf(defer, target, { ...work, length }, texts);
    };
    const flood = await senderFor("legal", floodKeys, work.length);
    const trickle = await senderFor("other", 1, Math.min(work.length, 2000));

    await capacityOf(flood, work.clients, warmSeconds);
    const capacity = await capacityOf(flood, work.clients, capacitySeconds);
    const [calmFlood, calmTrickle] = [await oneByOne(flood, 9), await oneByOne(trickle, 9)];

    const [flooding, trickling]: [Promise<Outcome>[], Promise<Outcome>[]] = [[], []];
    const endMs = performance.now() + seconds * 1000;
    const [recoverySeconds, { peakMb }] = await metered([cell.pid], async () => {
      await Promise.all([
        offer(factor * capacity, seconds, () => flooding.push(flood())),
        offer(work.tricklePerSecond, seconds, () => trickling.push(trickle())),
      ]);
      return secondsToRecover(flood, median(calmFlood.map(({ tookMs }) => tookMs)));
    });
    const [flooded, trickled] = [await Promise.all(flooding), await Promise.all(trickling)];
    await requireVerified(cell);
    const offered = flooded.filter(({ outcome }) => outcome !== notSent).length / seconds;
    const goodput = flooded.filter((each) => each.outcome === answered && each.endMs <= endMs).length / seconds;
    const recovery = recoverySeconds === undefined ? { failed: "It did not recover." } : { recoverySeconds };
    const groups = { flooding: flooded, "other, before": calmTrickle, "other, during": trickled };
    return {
      summary: { row, capacity, offered, goodput, peakMb, ...recovery },
      outcomes: Object.entries(groups).flatMap(([who, all]) => tally(all).map((line) => ({ row, who, ...line }))),
    };
  });
}

/** Turns a second, from clients that each wait for their answer. */
async function capacityOf(send: Sender, clients: number, seconds: number): Promise<number> {
  const startMs = performance.now();
  let turns = 0;
  const client = async (): Promise<void> => {
    while (performance.now() < startMs + seconds * 1000) {
      const { outcome } = await send();
      if (outcome === answered) turns++;
      else if (!outcome.includes("overloaded")) throw new Error(`Before any overload, a turn got: ${outcome}`);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  return (turns * 1000) / (performance.now() - startMs);
}

async function oneByOne(send: Sender, count: number): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  while (outcomes.length < count) outcomes.push(await send());
  return outcomes;
}

/** Until the first of three turns in a row, from the workspace that flooded, that take under three times as long as before. */
async function secondsToRecover(send: Sender, calmMs: number): Promise<number | undefined> {
  const startMs = performance.now();
  let [inRow, sinceMs] = [0, startMs];
  while (inRow < 3) {
    if (sinceMs - startMs > maxRecoverySeconds * 1000) return undefined;
    const { outcome, tookMs } = await send();
    if (outcome === answered && tookMs < 3 * calmMs) inRow++;
    else {
      await sleep(50);
      [inRow, sinceMs] = [0, performance.now()];
    }
  }
  return (sinceMs - startMs) / 1000;
}

function tally(all: Outcome[]): Line[] {
  return [...new Set(all.map(({ outcome }) => outcome))].sort().map((outcome) => {
    const times = all.filter((each) => each.outcome === outcome).map(({ tookMs }) => tookMs);
    return { outcome, count: times.length, ...latencyOf(times) };
  });
}
