import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { connect } from "@nats-io/transport-node";
import { beatIntervalMs, heartbeatSubject } from "../../services/fabric/heartbeats.ts";
import { legal } from "../../test/support/cell.ts";
import { startFabric } from "../../test/support/fabric.ts";
import { measureHop } from "./fabric/hop.ts";
import { measurePlacement } from "./fabric/placement.ts";
import { measureReactions } from "./fabric/reactions.ts";

/** A real nats-server and two cells on this machine, with a vendor that answers at once. */
export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { turns: { type: "string", default: "2000" } } });
  console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node.js ${process.versions.node}\n`);
  measurePlacement();
  const script = fileURLToPath(new URL("relay/vendor.ts", import.meta.url));
  const vendor = spawn(process.execPath, ["--import", "tsx", script], { stdio: ["ignore", "pipe", "inherit"] });
  const url = `${String((await once(vendor.stdout, "data"))[0]).trim()}/v1`;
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
  ).catch((error) => Promise.reject(error).finally(() => vendor.kill()));
  try {
    await measureHop(fabric.cells["eu-1"], fabric.cells["us-1"], Number(values.turns));
    await measureTraffic(fabric.nats.url);
    await measureReactions(fabric);
  } finally {
    vendor.kill();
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
