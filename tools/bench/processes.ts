// What Linux shows of processes from outside, so that Cloister and its peers are measured alike.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** The gateway under test has one core. The vendor and the load share the other. */
export const cores = { gateway: 0, load: 1 };

/** Linux reports processor time in hundredths of a second, whatever its own tick. */
const tickMs = 10;

/** A process may end between two reads. */
function unlessGone<Value>(read: () => Value, otherwise: Value): Value {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

const read = (path: string): string => unlessGone(() => readFileSync(`/proc/${path}`, "utf8"), "");
const list = (path: string): string[] => unlessGone(() => readdirSync(`/proc/${path}`), []);
const numbersIn = (text: string): number[] => (text.match(/\d+/g) ?? []).map(Number);
const sum = (pids: number[], of: (pid: number) => number): number => pids.reduce((total, pid) => total + of(pid), 0);

function treeOf(roots: number[]): number[] {
  const tree = new Set(roots);
  for (const pid of tree) {
    for (const thread of list(`${pid}/task`))
      for (const child of numbersIn(read(`${pid}/task/${thread}/children`))) tree.add(child);
  }
  return [...tree];
}

/** Includes children that have ended. */
export function cpuMsOf(roots: number[]): number {
  return sum(treeOf(roots), (pid) => {
    const stat = read(`${pid}/stat`);
    const ticks = stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .slice(11, 15);
    return ticks.reduce((total, each) => total + Number(each) * tickMs, 0);
  });
}

export function ownMbOf(pid: number): number {
  return Number(/VmRSS:\s+(\d+)/.exec(read(`${pid}/status`))?.[1] ?? 0) / 1024;
}

export type Holdings = { treeMb: number; descriptors: number; threads: number; children: number };

export function holdingsOf(root: number): Holdings {
  const tree = treeOf([root]);
  return {
    treeMb: sum(tree, ownMbOf),
    descriptors: sum(tree, (pid) => list(`${pid}/fd`).length),
    threads: sum(tree, (pid) => list(`${pid}/task`).length),
    children: tree.length - 1,
  };
}

export type Cost = { cpuMs: number; peakMb: number };

/** What these processes and their descendants spend while `work` runs. With none, the figures are NaN. */
export async function metered<Result>(roots: number[], work: () => Promise<Result>): Promise<[Result, Cost]> {
  if (roots.length === 0) return [await work(), { cpuMs: Number.NaN, peakMb: Number.NaN }];
  let peakMb = 0;
  const sample = (): void => {
    peakMb = Math.max(peakMb, sum(treeOf(roots), ownMbOf));
  };
  const [beforeMs, timer] = [cpuMsOf(roots), setInterval(sample, 250)];
  const result = await work().finally(() => clearInterval(timer));
  sample();
  return [result, { cpuMs: cpuMsOf(roots) - beforeMs, peakMb }];
}

/** Work left over from one target's turn would be paid for by the next. Waits for at most 30 seconds. */
export async function untilIdle(roots: number[]): Promise<void> {
  for (let tries = 0; tries < 300; tries++) {
    const beforeMs = cpuMsOf(roots);
    await sleep(100);
    if (cpuMsOf(roots) - beforeMs <= tickMs) return;
  }
}

export function listenersOn(port: number): number[] {
  const listening = "0A";
  const sockets = `${read("net/tcp")}${read("net/tcp6")}`
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, local = "", , state]) => state === listening && Number.parseInt(local.slice(-4), 16) === port)
    .map((fields) => `socket:[${fields[9]}]`);
  const holds = (pid: number): boolean =>
    list(`${pid}/fd`).some((fd) => sockets.includes(unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`), "")));
  return list("").map(Number).filter(Number.isInteger).filter(holds);
}

/** Moves every thread of a process. What it starts afterwards stays on that core. */
export function pin(pid: number, core: number): void {
  execFileSync("taskset", ["-apc", String(core), String(pid)], { stdio: ["ignore", "ignore", "pipe"] });
}
