import { execFile } from "node:child_process";
import { randomInt } from "node:crypto";
import { availableParallelism, loadavg } from "node:os";
import { parseArgs, promisify } from "node:util";
import { verifyBundle } from "../../cells/proof/verify.ts";
import { countOf } from "../../services/cli/numbers.ts";
import { loadConfig } from "../../services/config/load.ts";
import type { LeafQuery } from "../../services/store/leaves.ts";
import { openCellStore } from "../../services/store/open-store.ts";
import type { Store } from "../../services/store/store.ts";
import { cliPath, type TestCell, writeCell } from "../../test/support/cell.ts";
import { fillLog, firstMs, sampleTurns } from "../../test/support/filled-log.ts";
import { median } from "./measures.ts";
import { fabricBytes } from "./proof/fabric-bytes.ts";

const bundles = 1000;

const names = (prefix: string, length: number): string[] => Array.from({ length }, (_, at) => `${prefix}${at}`);

async function timed<Result>(work: () => Promise<Result>): Promise<[number, Result]> {
  const startMs = performance.now();
  const result = await work();
  return [performance.now() - startMs, result];
}

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { receipts: { type: "string" }, keep: { type: "boolean" } } });
  const count = countOf("--receipts", values.receipts) ?? 1_000_000;
  const cell = await writeCell({ cell: { logLevel: "error" } });
  const store = await openCellStore(await loadConfig(cell.config));
  try {
    const emptyMs = await startUpMs(cell);
    const samples = await sampleTurns(store, names("workspace-", 20), names("user-", 10));
    const [fillMs] = await timed(() => fillLog(store, samples, count));
    const bytes = median(samples.map(({ statement }) => statement.length));
    console.log(
      `${count} receipts of about ${bytes} bytes from 200 people, written in ${(fillMs / 1000).toFixed(0)} s.`,
    );
    console.log(
      `${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)}.\n\n| Measure | Result | Target |\n|---|---|---|`,
    );
    await measureVerifying(cell);
    await measureBundles(store, count);
    await measureLists(store, count);
    console.log(`| What a fabric with two witnesses adds to a bundle | ${await fabricBytes(store)} bytes | |`);
    console.log(`| Start-up, empty and full | ${emptyMs} ms, ${await startUpMs(cell)} ms | no growth |`);
  } finally {
    await store.close();
    if (values.keep) console.log(`\nThe cell is kept: ${cell.config}`);
    else await cell.stop();
  }
}

async function startUpMs(cell: TestCell): Promise<number> {
  const times: number[] = [];
  while (times.length < 3) {
    times.push((await timed(() => cell.start()))[0]);
    await cell.signal("SIGTERM");
  }
  return Math.round(median(times));
}

async function measureBundles(store: Store, count: number): Promise<void> {
  const [times, sizes, trust]: [number[], number[], object] = [[], [], { logKeys: [await store.verifierKey()] }];
  while (times.length < bundles) {
    const [leaf] = await store.listLeaves({ after: randomInt(count) - 1, limit: 1 });
    const [ms, text] = await timed(async () => JSON.stringify((await store.findLeaf(leaf?.id ?? ""))?.bundle));
    if (times.push(ms) % 20 === 0) verifyBundle(JSON.parse(text), trust);
    sizes.push(Buffer.byteLength(text));
  }
  const slow = times.toSorted((one, other) => one - other)[bundles * 0.99];
  console.log(`| Producing a bundle, median and p99 | ${median(times).toFixed(2)} ms, ${slow?.toFixed(2)} ms | 5 ms |`);
  console.log(`| The largest of ${bundles} bundles | ${Math.max(...sizes)} bytes | 16 KB |`);
}

async function measureLists(store: Store, count: number): Promise<void> {
  const fromMs = firstMs + count * 500;
  const queries: Record<string, Omit<LeafQuery, "limit">> = {
    "one hour": { fromMs, toMs: fromMs + 3_600_000 },
    "one person": { workspace: "workspace-3", user: "user-3" },
    "one workspace": { workspace: "workspace-3" },
    "a rare outcome": { kind: "crashed" },
    "an unused model": { model: "unused" },
  };
  for (const [name, query] of Object.entries(queries)) {
    const [ms] = await timed(() => store.listLeaves({ ...query, limit: 50 }));
    console.log(`| Listing ${name} | ${ms.toFixed(1)} ms | |`);
  }
}

/** The whole command, from its start to its exit. */
async function measureVerifying(cell: TestCell): Promise<void> {
  const measured = new URL("proof/measured.js", import.meta.url).href;
  const command = ["--import", measured, cliPath, "audit", "verify", "--json", "--config", cell.config];
  const [ms, { stdout, stderr }] = await timed(() => promisify(execFile)(process.execPath, command));
  const [{ leaves }, { maxRSS, userCPUTime, systemCPUTime }] = [JSON.parse(stdout), JSON.parse(stderr)];
  console.log(`| Verifying the whole log | ${Math.round((leaves * 1000) / ms)} receipts a second | 50,000 |`);
  console.log(`| Its processor time | ${((userCPUTime + systemCPUTime) / leaves).toFixed(1)} µs a receipt | |`);
  console.log(`| Its peak memory | ${Math.round(maxRSS / 1024)} MB | bounded |`);
}
