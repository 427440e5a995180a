import { spawnSync } from "node:child_process";
import { UsageError } from "../../services/config/usage-error.ts";
import { startStores } from "../../test/support/library.ts";
import { withCleanup } from "./cleanup.ts";
import { aloneRows, measureAlone } from "./compare/alone.ts";
import type { Played } from "./compare/contest.ts";
import { type Settings, settingsOf } from "./compare/settings.ts";
import { firstTokenRow, measureFirstToken, measureOpenStreams, openRow } from "./compare/streams.ts";
import { addDialectShares, loads, measureLoad, small, warmUp } from "./compare/throughput.ts";
import { cores, listenersOn, pin } from "./processes.ts";
import type { Target } from "./relay/client.ts";
import { keysFor, relaying, requireRecorded, serveCell, targetOf } from "./relay/governed.ts";
import { type Line, report } from "./report.ts";
import { startScript } from "./start-script.ts";

const postgresRow = "on PostgreSQL and Redis";
const relayRows = [...loads.keys(), openRow, firstTokenRow];

/** A key may have 256 turns, and 2,000 are opened. */
const keys = 10;

type Stage = { settings: Settings; vendor: Target; bare: Target };
type Results = { loaded: Line[]; open: Line[]; first: Line[] };

/** Cloister, the yardstick and any peers, in turns on the same core and inputs. */
export async function run(args: string[]): Promise<void> {
  const settings = await settingsOf(args);
  const rows = [...relayRows, postgresRow, ...Object.keys(aloneRows)];
  if (!rows.some(settings.wanted)) throw new UsageError(`--only matches none of these rows:\n${rows.join("\n")}`);
  if (spawnSync("wrk").error) throw new UsageError("This needs wrk. On Debian: apt install wrk");
  pin(process.pid, cores.load);
  const [{ loaded, open, first }, alone]: [Results, Line[]] = [{ loaded: [], open: [], first: [] }, []];
  // What was measured before a failure is still worth printing.
  await withCleanup(async (defer) => {
    const vendor = plain("Vendor, direct", await startScript(defer, "relay/vendor.ts", [String(settings.vendorPort)]));
    const bare = plain("Bare proxy", await startScript(defer, "relay/bare-proxy.ts", [vendor.url]));
    for (const pid of bare.pids) pin(pid, cores.gateway);
    const stage = { settings, vendor, bare };
    if (relayRows.some(settings.wanted)) await measureRelay(stage, { loaded, open, first });
    if (settings.wanted(postgresRow)) loaded.push(...(await measureOnPostgres(stage)));
    alone.push(...(await measureAlone(vendor.url, settings)));
  }).finally(() => {
    const tables = [
      { title: "Turns with 32 connections. The ratio is Cloister's rate over the target's.", lines: loaded },
      { title: "Open streams, timed to the first token. The ratio is the target's CPU over Cloister's.", lines: open },
      { title: "Time to the first token, with one client.", lines: first },
      { title: "Cloister alone, with one client.", lines: alone },
    ];
    report(tables, settings.json);
  });
}

function plain(name: string, { url, pid }: { url: string; pid: number }): Target {
  return { name, kind: "plain", url, keys: ["benchmark"], model: "frontier", headers: {}, pids: [pid] };
}

function measureRelay({ settings, vendor, bare }: Stage, { loaded, open, first }: Results): Promise<void> {
  return withCleanup(async (defer) => {
    const cell = await serveCell(defer, relaying(vendor.url), cores.gateway);
    const cloister = targetOf(cell, { keys: await keysFor(cell, "anna", keys) });
    const targets = [cloister, bare, ...settings.peers];
    let answered = 0;
    const keep = async (into: Line[], played: Played): Promise<void> => {
      answered += played.answered;
      await requireRecorded(cell, answered);
      into.push(...played.lines);
    };
    for (const [row, load] of loads)
      if (settings.wanted(row)) await keep(loaded, await measureLoad(row, load, targets, settings));
    addDialectShares(loaded, [cloister, ...settings.peers]);
    if ([openRow, firstTokenRow].some(settings.wanted)) answered += await warmUp(targets, settings);
    if (settings.wanted(firstTokenRow)) await keep(first, await measureFirstToken(targets, vendor, settings));
    if (settings.wanted(openRow)) await keep(open, await measureOpenStreams(targets, settings));
  });
}

/** The two servers share the load's core. Their time and memory count as Cloister's. */
function measureOnPostgres({ settings, vendor, bare }: Stage): Promise<Line[]> {
  return withCleanup(async (defer) => {
    const { store, stop } = await startStores();
    defer(stop);
    const cell = await serveCell(defer, relaying(vendor.url, { cell: { store } }), cores.gateway);
    const servers = Object.values(store).flatMap((name) => listenersOn(Number(new URL(`${process.env[name]}`).port)));
    const cloister = targetOf(cell, { pids: [cell.pid, ...servers] });
    const { lines, answered } = await measureLoad(postgresRow, small, [cloister, bare], settings);
    await requireRecorded(cell, answered);
    return lines;
  });
}
