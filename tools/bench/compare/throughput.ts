import { withCleanup } from "../cleanup.ts";
import { median } from "../measures.ts";
import { metered } from "../processes.ts";
import type { Target } from "../relay/client.ts";
import { dialectNames } from "../relay/dialects.ts";
import { connections, type Driven, type Load, prepareLoad } from "../relay/load.ts";
import type { Line } from "../report.ts";
import { Contest, type Figures, type Played } from "./contest.ts";
import type { Settings } from "./settings.ts";

export const small: Load = { dialect: "chat", stream: false, length: 2000, steps: 1 };

const dialectRows = [false, true].map((stream) =>
  dialectNames.map((dialect): [string, Load] => [
    `${dialect}, 2 KB${stream ? ", streamed" : ""}`,
    { ...small, dialect, stream },
  ]),
);

export const loads = new Map<string, Load>([
  ...dialectRows.flat(),
  ["chat, 20 KB", { ...small, length: 20_000 }],
  ["chat, 400 KB", { ...small, length: 400_000 }],
  ["chat, history of 50 turns", { ...small, length: 600, steps: 50 }],
]);

/** On one core, V8 compiles for this long under load. */
const firstWarmSeconds = 8;
/** The turns cut off at a run's end are not counted, so a slow target runs longer, until they matter little. */
const leastTurns = 8 * connections;
const maxStretch = 8;

const warm = new WeakSet<Target>();

type Lane = { drive(seconds: number): Promise<Driven>; seconds: number; rounds: Figures[] };

/** Each figure is the median of the rounds, but for memory, which is their peak. The first target is Cloister. */
export function measureLoad(row: string, load: Load, targets: Target[], settings: Settings): Promise<Played> {
  return withCleanup(async (defer) => {
    const [contest, lanes] = [new Contest(row, targets), new Map<Target, Lane>()];
    await contest.inTurns(async (target) => {
      const drive = await prepareLoad(defer, target, load, settings.texts);
      const { turns, perSecond } = await drive(warm.has(target) ? 1 : firstWarmSeconds);
      warm.add(target);
      const needed = Math.min(Math.ceil(leastTurns / perSecond), maxStretch * settings.seconds);
      lanes.set(target, { drive, seconds: Math.max(settings.seconds, needed), rounds: [] });
      return turns;
    });
    for (let round = 0; round < settings.rounds; round++) {
      await contest.inTurns(async (target) => {
        const { drive, seconds, rounds } = lanes.get(target) as Lane;
        const [{ turns, ...driven }, { cpuMs, peakMb }] = await metered(target.pids, () => drive(seconds));
        if (turns === 0) throw new Error(`No answer in ${seconds} s.`);
        rounds.push({ ...driven, cpuMs: cpuMs / turns, peakMb });
        return turns;
      });
    }
    const figuresOf = (target: Target): Figures => summaryOf((lanes.get(target) as Lane).rounds);
    const ours = figuresOf(targets[0] as Target).perSecond;
    const lines = contest.lines((target) => ({ ...figuresOf(target), ratio: ours / figuresOf(target).perSecond }));
    return { lines, answered: contest.answered };
  });
}

function summaryOf(rounds: Figures[]): Figures {
  const of = (name: keyof Figures): number[] => rounds.map((round) => round[name]);
  return {
    perSecond: median(of("perSecond")),
    medianMs: median(of("medianMs")),
    p99Ms: median(of("p99Ms")),
    cpuMs: median(of("cpuMs")),
    peakMb: Math.max(...of("peakMb")),
  };
}

/** Warms those that no earlier row has, and returns how many turns Cloister answered. */
export async function warmUp(targets: Target[], settings: Settings): Promise<number> {
  const cold = targets.filter((target) => !warm.has(target));
  if (cold.length === 0) return 0;
  const contest = new Contest("warming up", cold);
  await withCleanup((defer) =>
    contest.inTurns(async (target) => {
      warm.add(target);
      const drive = await prepareLoad(defer, target, { ...small, stream: true }, settings.texts);
      return (await drive(firstWarmSeconds)).turns;
    }),
  );
  return contest.answered;
}

/** Compares a gateway's dialects with each other, streamed and not apart. */
export function addDialectShares(lines: Line[], gateways: Target[]): void {
  for (const rows of dialectRows) {
    for (const { name } of gateways) {
      const own = lines.filter(
        (line) => line.target === name && !line.failed && rows.some(([row]) => row === line.row),
      );
      const fastest = Math.max(...own.map(({ perSecond }) => Number(perSecond)));
      if (own.length > 1) for (const line of own) line.ofFastestDialect = Number(line.perSecond) / fastest;
    }
  }
}
