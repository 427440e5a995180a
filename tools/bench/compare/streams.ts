import { latencyOf, median } from "../measures.ts";
import { offer } from "../open-loop.ts";
import { type Cost, metered } from "../processes.ts";
import { ask, paced, type Target, type Timing } from "../relay/client.ts";
import type { Line } from "../report.ts";
import { Contest, type Played } from "./contest.ts";
import type { Settings } from "./settings.ts";

export const openRow = "paced, 2,000 open";
export const firstTokenRow = "paced, first token";

const streams = 2000;
/** Well within one stream's ten seconds, so that all are open together. */
const rampSeconds = 4;
const turnsInBlock = 20;

/** The latencies are to the first token. Every target has the same work, so the ratio is of processor time. */
export async function measureOpenStreams(targets: Target[], { texts }: Settings): Promise<Played> {
  const [contest, figures] = [new Contest(openRow, targets), new Map<Target, Line>()];
  await contest.inTurns(async (target) => {
    const [turns, failures]: [Promise<unknown>[], Error[]] = [[], []];
    const times: number[] = [];
    let [openNow, open] = [0, 0];
    const onFirstText = (): void => {
      open = Math.max(open, ++openNow);
    };
    const stream = async (): Promise<void> => {
      times.push((await ask(target, { ...paced(texts, "slow"), onFirstText })).firstMs);
      openNow--;
    };
    const startMs = performance.now();
    const [, { cpuMs, peakMb }] = await metered(target.pids, async () => {
      while (turns.length < streams) {
        await offer(streams / rampSeconds, 0.1, () => {
          if (turns.length < streams) turns.push(stream().catch((error) => failures.push(error)));
        });
      }
      await Promise.all(turns);
    });
    if (failures.length > 0) throw new Error(`${failures.length} streams failed: ${failures[0]?.message}`);
    const perSecond = (streams * 1000) / (performance.now() - startMs);
    figures.set(target, { open, perSecond, ...latencyOf(times), cpuMs: cpuMs / streams, peakMb });
    return streams;
  });
  const cpuOf = (target: Target): number => Number(figures.get(target)?.cpuMs);
  const lines = contest.lines((target) => ({
    ...figures.get(target),
    ratio: cpuOf(target) / cpuOf(targets[0] as Target),
  }));
  return { lines, answered: contest.answered };
}

type Block = Cost & { timings: Timing[] };

/** One client. The first block of each target only warms it. */
export async function measureFirstToken(targets: Target[], vendor: Target, settings: Settings): Promise<Played> {
  const all = [...targets, vendor];
  const [contest, blocks] = [new Contest(firstTokenRow, all), new Map(all.map((target) => [target, [] as Block[]]))];
  for (let block = 0; block <= settings.rounds * settings.seconds; block++) {
    await contest.inTurns(async (target) => {
      const timings: Timing[] = [];
      const [, cost] = await metered(target.pids, async () => {
        while (timings.length < turnsInBlock) timings.push(await ask(target, paced(settings.texts, "brief")));
      });
      if (block > 0) blocks.get(target)?.push({ ...cost, timings });
      return timings.length;
    }, false);
  }
  const timesOf = (target: Target): number[] =>
    (blocks.get(target) ?? []).flatMap(({ timings }) => timings.map(({ firstMs }) => firstMs));
  const lines = contest.lines((target) => {
    const [own, times] = [blocks.get(target) ?? [], timesOf(target)];
    return {
      addedMs: median(times) - median(timesOf(vendor)),
      ...latencyOf(times),
      cpuMs: own.reduce((total, { cpuMs }) => total + cpuMs, 0) / times.length,
      peakMb: Math.max(...own.map(({ peakMb }) => peakMb)),
    };
  });
  return { lines, answered: contest.answered };
}
