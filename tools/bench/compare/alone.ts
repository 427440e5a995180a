// The rows that no peer has. The workspace and fabric benchmarks set them up, and go further into each.
import { type Defer, withCleanup } from "../cleanup.ts";
import { startTwoCells } from "../fabric/two-cells.ts";
import { latencyOf, timeOf } from "../measures.ts";
import { cores, listenersOn, metered, pin } from "../processes.ts";
import { ask, freshMessages, type Target } from "../relay/client.ts";
import { requireRecorded, targetOf } from "../relay/governed.ts";
import type { Line } from "../report.ts";
import { startFilledCell } from "../workspace/search.ts";
import { longSession, startSessionCell, timedTurn } from "../workspace/sessions.ts";
import type { Figures } from "./contest.ts";
import type { Settings } from "./settings.ts";
import { warmUp } from "./throughput.ts";

type Measure = (defer: Defer, vendor: string, settings: Settings) => Promise<Line[]>;

/** One client, which repeats `timed` for as long as a row's rounds would take. */
async function inSeries(pids: number[], settings: Settings, timed: (at: number) => Promise<number>): Promise<Figures> {
  const [times, lengthMs]: [number[], number] = [[], settings.seconds * settings.rounds * 1000];
  const [, { cpuMs, peakMb }] = await metered(pids, async () => {
    const endMs = performance.now() + lengthMs;
    while (performance.now() < endMs) times.push(await timed(times.length));
  });
  return { perSecond: (times.length * 1000) / lengthMs, ...latencyOf(times), cpuMs: cpuMs / times.length, peakMb };
}

const sessions: Measure = async (defer, vendor, settings) => {
  const { cell, anna } = await startSessionCell(defer, vendor, cores.gateway);
  const long = await longSession(anna, "relay");
  const fresh = async (): Promise<number> => timedTurn(await anna.session("ask", { model: "relay" }), settings.texts);
  return [
    { row: "sessions, a new one", ...(await inSeries([cell.pid], settings, fresh)) },
    {
      row: "sessions, after 1,000 messages",
      ...(await inSeries([cell.pid], settings, () => timedTurn(long, settings.texts))),
    },
  ];
};

const search: Measure = async (defer, _, settings) => {
  const { cell, finds } = await startFilledCell(defer, {}, cores.gateway);
  const find = async (at: number): Promise<void> => {
    if (!(await finds(at))) throw new Error(`Search ${at} did not put its passage first.`);
  };
  const figures = await inSeries([cell.pid], settings, (at) => timeOf(() => find(at)));
  return [{ row: "search, 100,000 passages", ...figures }];
};

/** Both cells are on the gateway's core, and NATS on the other. All three are counted. */
const hop: Measure = async (defer, vendor, settings) => {
  const fabric = await startTwoCells(defer, vendor);
  const { "eu-1": inside, "us-1": outside } = fabric.cells;
  const pids = [inside.pid, outside.pid];
  for (const pid of pids) pin(pid, cores.gateway);
  let answered = await warmUp([targetOf(outside, { pids })], settings);
  const through = (target: Target): Promise<Figures> =>
    inSeries([...pids, ...listenersOn(fabric.nats.port)], settings, async () => {
      answered++;
      const messages = freshMessages(settings.texts, 2000);
      return (await ask(target, { turn: { dialect: "chat", stream: false, messages } })).wholeMs;
    });
  const [direct, forwarded] = [await through(targetOf(inside)), await through(targetOf(outside))];
  await requireRecorded(inside, answered);
  return [
    { row: "fabric, direct", ...direct },
    { row: "fabric, one hop", ...forwarded, addedMs: forwarded.medianMs - direct.medianMs },
  ];
};

export const aloneRows = { sessions, search, "fabric hop": hop };

export async function measureAlone(vendor: string, settings: Settings): Promise<Line[]> {
  const lines: Line[] = [];
  for (const [row, measure] of Object.entries(aloneRows).filter(([row]) => settings.wanted(row))) {
    console.error(`${row}…`);
    lines.push(...(await withCleanup((defer) => measure(defer, vendor, settings))));
  }
  return lines;
}
