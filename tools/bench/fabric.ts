import type { ChildProcess } from "node:child_process";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { connect } from "@nats-io/transport-node";
import { beatIntervalMs, heartbeatSubject } from "../../services/fabric/heartbeats.ts";
import { legal } from "../../test/support/cell.ts";
import { startFabric } from "../../test/support/fabric.ts";
import { measureHop } from "./fabric/hop.ts";
import { measurePlacement } from "./fabric/placement.ts";
import { measureReactions } from "./fabric/reactions.ts";
import { startScript } from "./start-script.ts";

/** A real nats-server and two cells on this machine, with a vendor that answers at once. */
export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { turns: { type: "string", default: "2000" } } });
  console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node.js ${process.versions.node}\n`);
  measurePlacement();
  const children: ChildProcess[] = [];
  const end = (): void => {
    for (const child of children) child.kill();
  };
  const url = `${await startScript(children, "relay/vendor.ts")}/v1`;
  const providers = [
    { name: "vendor", kind: "openai", url, apiKeyEnv: "VENDOR_KEY", region: "eu", clearance: "internal" },
  ];
  const cell = { tier: "full" };
  const fabric = await startFabric(
    {
      "eu-1": {
        cell: { cell, providers, models: [{ name: "frontier", provider: "vendor" }] },
        env: { VENDOR_KEY: "benchmark" },
      },
      "us-1": { cell: { cell } },
    },
    { workspaces: [{ ...legal, tier: "full", ingress: "any", budget: { tokensPerDay: 1e12 } }] },
  ).catch((error) => Promise.reject(error).finally(end));
  try {
    const bare = (role: string): Promise<string> =>
      startScript(children, "fabric/bare-hop.ts", [fabric.nats.url, role]);
    const { "eu-1": inside, "us-1": outside } = fabric.cells;
    await measureHop(
      [inside.url, outside.url, await bare("back"), await bare("front")],
      inside.key,
      Number(values.turns),
    );
    await measureTraffic(fabric.nats.url);
    await measureReactions(fabric);
  } finally {
    end();
    await fabric.stop();
  }
}

/** The size is that of a real heartbeat, with one model and a full list of conversations. The rates follow from it. */
async function measureTraffic(servers: string): Promise<void> {
  const connection = await connect({ servers });
  let bytes = 0;
  for await (const { data } of connection.subscribe(heartbeatSubject, { max: 4 })) bytes = Math.max(bytes, data.length);
  await connection.close();
  console.log(
    `\nA heartbeat is ${bytes} bytes.\n\n| Cells | Interval | Each cell receives | NATS delivers |\n|---|---|---|---|`,
  );
  for (const cells of [10, 100, 1000]) {
    const each = ((cells - 1) * 1000) / beatIntervalMs(cells);
    console.log(
      `| ${cells} | ${beatIntervalMs(cells) / 1000} s | ${Math.round(each)} a second, ${Math.round((each * bytes) / 1000)} kB/s | ${((cells * each * bytes) / 1e6).toFixed(1)} MB/s |`,
    );
  }
}
