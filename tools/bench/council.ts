// What a council gains from its hosts, and what its workflow costs, through HTTP to a cell in its own process.
import { setTimeout as sleep } from "node:timers/promises";
import { executionModes } from "../../cells/council/definition.ts";
import { callerAt } from "../../services/cli/chat/over-http.ts";
import { follow } from "../../services/cli/council/follow.ts";
import { callJson } from "../../services/cli/reach.ts";
import { startCell } from "../../test/support/cell.ts";
import { startFakeVendor } from "../../test/support/fake-vendor.ts";
import { median } from "./measures.ts";

const [hostCount, membersOnEach, delayMs, stepCount, rounds] = [4, 2, 250, 32, 9];

const task = "Name a colour.";

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** The median times of two kinds of work, taken in turn after a round that warms up. */
async function compare(count: number, ...works: (() => Promise<unknown>)[]): Promise<[number, number]> {
  const times: [number[], number[]] = [[], []];
  for (let round = 0; round <= count; round++)
    for (const [at, work] of works.entries()) times[at]?.push(await timed(work));
  return [median(times[0].slice(1)), median(times[1].slice(1))];
}

export async function run(): Promise<void> {
  const hosts = await Promise.all(Array.from({ length: hostCount }, () => startFakeVendor()));
  const providers = hosts.map(({ url }, at) => ({ name: `host-${at}`, kind: "openai", url, selfHosted: true }));
  const models = providers.map(({ name }, at) => ({ name: `model-${at}`, provider: name }));
  const cell = await startCell({ cell: { providers, models } });
  const call = callerAt(cell);
  const council = (members: string[], steps: object[], calls: number) => async (): Promise<void> => {
    const yaml = JSON.stringify({ roles: { member: { members } }, steps });
    const { id } = await callJson<{ id: string }>(call, "POST", "/council-runs", { yaml, task });
    const ended = await follow(call, id, new AbortController().signal);
    if (ended?.status !== "completed" || ended.finishedCalls !== calls)
      throw new Error(`The run went wrong: ${JSON.stringify(ended)}`);
  };
  async function plainTurns(): Promise<void> {
    const request = { model: "model-0", messages: [{ role: "user", content: task }] };
    for (let turn = 0; turn < stepCount; turn++) await callJson(call, "POST", "/chat/completions", request);
  }
  try {
    for (const host of hosts) host.reply = (): { text: string } => ({ text: "Blue." });
    const steps = Array.from({ length: stepCount }, (_, at) => ({ id: `step-${at}`, roles: "member", sees: "none" }));
    const [stepped, plain] = await compare(rounds, council(["model-0"], steps, stepCount), plainTurns);

    for (const host of hosts) host.reply = (): Promise<{ text: string }> => sleep(delayMs, { text: "Blue." });
    const all = models.flatMap(({ name }) => Array<string>(membersOnEach).fill(name));
    const inMode = (mode: string): (() => Promise<void>) =>
      council(all, [{ id: "answer", roles: "member", mode }], all.length);
    const [lanes, chain] = await compare(3, inMode(executionModes[0]), inMode("AllMembersSequential"));

    console.log(`${all.length} members on ${hostCount} hosts that answer in ${delayMs} ms`);
    console.log(`  default mode ${lanes.toFixed(0)} ms, global chain ${chain.toFixed(0)} ms`);
    console.log(`  ${(chain / lanes).toFixed(2)} times as fast (target: at least 3.6)`);
    console.log(`${stepCount} steps on a host that answers at once`);
    console.log(`  workflow ${stepped.toFixed(0)} ms, as many plain turns ${plain.toFixed(0)} ms`);
    console.log(`  orchestration ${((stepped - plain) / stepCount).toFixed(2)} ms a step (target: under 5)`);
  } finally {
    await Promise.all([cell.stop(), ...hosts.map((host) => host.close())]);
  }
}
