import { parseArgs } from "node:util";
import { connect } from "@nats-io/transport-node";
import { beatIntervalMs, heartbeatSubject } from "../../services/fabric/heartbeats.ts";
import { withCleanup } from "./cleanup.ts";
import { measureHop } from "./fabric/hop.ts";
import { measurePlacement } from "./fabric/placement.ts";
import { measureReactions } from "./fabric/reactions.ts";
import { startTwoCells } from "./fabric/two-cells.ts";
import { machine } from "./report.ts";
import { startScript } from "./start-script.ts";

/** A real nats-server and two cells on this machine, with a vendor that answers at once. */
export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { turns: { type: "string", default: "2000" } } });
  console.log(`${machine}\n`);
  measurePlacement();
  await withCleanup(async (defer) => {
    const fabric = await startTwoCells(defer, (await startScript(defer, "relay/vendor.ts")).url);
    const bare = async (role: string): Promise<string> =>
      (await startScript(defer, "fabric/bare-hop.ts", [fabric.nats.url, role])).url;
    const { "eu-1": inside, "us-1": outside } = fabric.cells;
    await measureHop(
      [inside.url, outside.url, await bare("back"), await bare("front")],
      inside.key,
      Number(values.turns),
    );
    await measureTraffic(fabric.nats.url);
    await measureReactions(fabric);
  });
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
