import { median } from "../measures.ts";
import type { Line } from "../report.ts";

/** How far each may rise before it counts as growth: a share of what it was, and a fixed amount for noise. */
const slack = {
  cellMb: [0.05, 8],
  treeMb: [0.05, 16],
  descriptors: [0.1, 16],
  threads: [0, 2],
  children: [0, 0],
  medianMs: [0.3, 0.5],
  p99Ms: [1, 10],
} as const;

export type Sample = Record<keyof typeof slack, number>;

export type Growth = Line & { measure: string; last: number; allowed: number };

/** Medians of the last quarter against the second. The first is left out, since caches fill in it. */
export function growthOf(samples: Sample[]): Growth[] {
  const quarter = Math.floor(samples.length / 4);
  return Object.entries(slack).map(([measure, [share, fixed]]) => {
    const values = samples.map((sample) => sample[measure as keyof Sample]);
    const [second, last] = [median(values.slice(quarter, 2 * quarter)), median(values.slice(-quarter))];
    return { measure, second, last, allowed: second * (1 + share) + fixed };
  });
}
