import { type ChildProcess, spawnSync } from "node:child_process";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { legal, type TestCell, writeCell } from "../../test/support/cell.ts";
import { median, residentMb } from "./measures.ts";
import { drive, type Load } from "./relay/load.ts";
import { startScript } from "./start-script.ts";

const small: Load = { name: "2 KB", bytes: 2000, stream: false };
const loads: Load[] = [
  small,
  { ...small, name: "2 KB, streamed", stream: true },
  { ...small, name: "20 KB", bytes: 20_000 },
];

/** A governed relay beside a bare proxy. Each has the first core; the vendor and the load share the second. */
export async function run(args: string[]): Promise<void> {
  const number = (fallback: number): { type: "string"; default: string } => ({
    type: "string",
    default: String(fallback),
  });
  const { values } = parseArgs({ args, options: { seconds: number(4), rounds: number(3), turns: number(200_000) } });
  if (spawnSync("wrk").error || spawnSync("taskset").error)
    throw new Error("This needs wrk and taskset. On Debian: apt install wrk");
  const children: ChildProcess[] = [];
  const vendor = await startScript(children, "relay/vendor.ts", [], 1);
  const cell = await governedCell(vendor);
  try {
    await measure(
      cell,
      await startScript(children, "relay/bare-proxy.ts", [vendor], 0),
      Number(values.seconds),
      Number(values.rounds),
      Number(values.turns),
    );
  } finally {
    for (const child of children) child.kill();
    await cell.stop();
  }
}

async function governedCell(vendor: string): Promise<TestCell> {
  const cell = await writeCell({
    cell: {
      cell: { tier: "full" },
      providers: [
        {
          name: "vendor",
          kind: "openai",
          url: `${vendor}/v1`,
          apiKeyEnv: "VENDOR_KEY",
          region: "eu",
          clearance: "internal",
        },
      ],
      models: [{ name: "frontier", provider: "vendor", price: { input: 1, output: 8 } }],
    },
    policy: {
      workspaces: [
        { ...legal, tier: "full", budget: { tokensPerDay: 1e12, costPerMonth: 1e6, requestsPerMinute: 1e7 } },
      ],
    },
    env: { VENDOR_KEY: "benchmark" },
  });
  cell.key = await cell.createKey("anna");
  await cell.start(["taskset", "-c", "0"]);
  return cell;
}

async function measure(
  cell: TestCell,
  bare: string,
  seconds: number,
  rounds: number,
  leastTurns: number,
): Promise<void> {
  const memory: string[] = [];
  let turns = 0;
  const rate = async (url: string, load: Load, length = seconds): Promise<number> => {
    const driven = await drive(url, cell.key, load, length, cell.folder);
    if (url === cell.url) {
      turns += driven.turns;
      memory.push(`${Math.round(turns / 1000)}k: ${residentMb(cell.pid)}`);
    }
    return driven.perSecond;
  };
  console.log(
    `One core of ${cpus()[0]?.model}, Node.js ${process.versions.node}. Turns a second, median of ${rounds} rounds\n`,
  );
  console.log("| Prompt | Cloister | Bare proxy | Share |\n|---|---|---|---|");
  for (const load of loads) {
    const [ours, theirs]: [number[], number[]] = [[], []];
    await rate(cell.url, load, load === small ? 6 : 2);
    await rate(bare, load, 2);
    for (let round = 0; round < rounds; round++) {
      ours.push(await rate(cell.url, load));
      theirs.push(await rate(bare, load));
    }
    console.log(
      `| ${load.name} | ${Math.round(median(ours))} | ${Math.round(median(theirs))} | ${(median(ours) / median(theirs)).toFixed(2)} |`,
    );
  }
  while (turns < leastTurns) await rate(cell.url, small, 8);
  const { turns: recorded } = await cell.json("/v1/usage");
  if (recorded < turns) throw new Error(`${turns} turns were answered, and only ${recorded} recorded.`);
  console.log(`\nResident MB after so many turns: ${memory.join(", ")}`);
}
