import { execFile } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { loadavg } from "node:os";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import { calling, people, playedBy, stepping } from "../../test/support/assistant.ts";
import { cliPath, legal, writeCell } from "../../test/support/cell.ts";
import { startFakeVendor } from "../../test/support/fake-vendor.ts";
import { minimalInstall } from "../../test/support/minimal-install.ts";
import { median } from "./measures.ts";

const tellsPeak = "data:text/javascript,process.on('exit',()=>console.error('peak',process.resourceUsage().maxRSS))";

async function node(...args: string[]): Promise<string> {
  const running = promisify(execFile)(process.execPath, args);
  running.child.stdin?.end();
  return (await running).stderr;
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now();
  await work();
  return performance.now() - startedMs;
}

async function medianOf(runs: number, measure: () => Promise<number>): Promise<number> {
  const values: number[] = [];
  while (values.length < runs) values.push(await measure());
  return Math.round(median(values));
}

/** The model's own time is that of the same turn on a cell that is serving already, and has not loaded it yet. */
async function oneShot(runs: number): Promise<string> {
  const cell = await writeCell({
    models: { small: "small" },
    cell: { device: {}, models: [{ name: "small", sequences: 1 }] },
  });
  const [question, own] = ["Name a colour.", [] as number[]];
  try {
    const { anna } = await people(cell, "anna");
    const added = await medianOf(runs, async () => {
      await cell.start();
      const chat = await anna.session();
      const ownMs = await timed(() => chat.say(question, { maxTokens: 1 }));
      own.push(ownMs);
      await cell.signal("SIGTERM");
      return (await timed(() => node(cliPath, "chat", question, "--max-tokens", "1", "--config", cell.config))) - ownMs;
    });
    return `A one-shot chat adds ${added} ms to the model's ${Math.round(median(own))} ms (target: 700)`;
  } finally {
    await cell.stop();
  }
}

async function peakMemory(runs: number): Promise<string> {
  const vendor = await startFakeVendor();
  vendor.reply = stepping(
    calling("device_read", { path: "logs/sensor.log" }),
    calling("device_write", { path: "logs/report.md", text: "It overheats." }),
  );
  const cell = await writeCell({
    cell: {
      ...playedBy(vendor),
      device: { folders: [{ name: "logs", path: "logs", label: "internal", writable: true }] },
    },
    policy: { workspaces: [{ ...legal, tools: [{ name: "device.*" }] }] },
  });
  try {
    await mkdir(join(cell.folder, "logs"));
    await writeFile(join(cell.folder, "logs/sensor.log"), "10:05 ERROR overheated at 97 C\n".repeat(100));
    const cli = await minimalInstall(join(cell.folder, "install"));
    const peak = await medianOf(runs, async () => {
      const told = await node("--import", tellsPeak, cli, "do", "Report.", "--hitl", "--config", cell.config);
      return Number(/^peak (\d+)/m.exec(told)?.[1]) / 1024;
    });
    return `A mission on the minimal install peaks at ${peak} MB (target: 120)`;
  } finally {
    await Promise.all([cell.stop(), vendor.close()]);
  }
}

export async function run(args: string[]): Promise<void> {
  const runs = Number(parseArgs({ args, options: { runs: { type: "string", default: "5" } } }).values.runs);
  if (!Number.isInteger(runs) || runs < 1 || runs > 100) throw new Error("--runs takes a whole number from 1 to 100.");
  const bare = await medianOf(runs * 3, () => timed(() => node("-e", "0")));
  const help = await medianOf(runs * 3, () => timed(() => node(cliPath, "--help")));
  console.log(`cloister --help takes ${help} ms, and Node.js alone ${bare} (target: 150)`);
  console.log(await peakMemory(runs));
  console.log(await oneShot(runs));
  console.log(`Medians of ${runs}, at a load average of ${loadavg()[0]?.toFixed(1)}`);
}
