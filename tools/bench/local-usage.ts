import { existsSync, readdirSync, readFileSync } from "node:fs";
import { stateFilesOf } from "../../test/support/inference.ts";

/** Linux counts a process's time in hundredths of a second. */
const tickMs = 10;

/** What a process and those under it have used so far. Absent without Linux's /proc, or without the process. */
export function usageOf(pid: number | undefined): { cpuMs: number; peakMb: number } | undefined {
  if (pid === undefined || !existsSync(`/proc/${pid}`)) return undefined;
  const all = readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? statOf(Number(name)) : []));
  const family = all.filter((each) => each.pid === pid);
  for (const member of family) family.push(...all.filter(({ parent }) => parent === member.pid));
  const peakKb = family.map((each) => Number(/VmHWM:\s*(\d+)/.exec(read(each.pid, "status"))?.[1] ?? 0));
  const savedBytes = family.map((each) => unnamedBytes(each.pid));
  return {
    cpuMs: sum(family.map(({ ticks }) => ticks)) * tickMs,
    peakMb: sum(peakKb) / 1024 + sum(savedBytes) / 2 ** 20,
  };
}

export function sum(values: number[]): number {
  return values.reduce((total, each) => total + each, 0);
}

function statOf(pid: number): { pid: number; parent: number; ticks: number } {
  const fields = read(pid, "stat")
    .replace(/^.*\) /s, "")
    .split(" ")
    .map(Number);
  return { pid, parent: fields[1] ?? 0, ticks: sum(fields.slice(11, 13)) };
}

/** Evicted prefixes are memory, though no process has them resident. */
function unnamedBytes(pid: number): number {
  return sum(stateFilesOf(pid).map(({ size }) => size));
}

/** A process may end while it is being read. */
function read(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}
