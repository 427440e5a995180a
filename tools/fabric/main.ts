// Three cells in two regions on one machine, to try.
import { once } from "node:events";
import { parseArgs } from "node:util";
import { stopSignals } from "../../services/cli/stop-signals.ts";
import type { TestCell } from "../../test/support/cell.ts";
import { emptyFabric, type TestFabric } from "../../test/support/fabric.ts";
import { testModel } from "../../test/support/models.ts";
import { findProgram } from "../servers.js";

type Id = "eu-1" | "eu-2" | "us-1";

const workspace = { tier: "sovereign", label: "internal", members: [{ user: "anna", role: "owner" }] };

const workspaces = [
  { id: "legal", ...workspace, residency: ["eu"] },
  { id: "support", ...workspace, residency: ["eu"], ingress: "any" },
  { id: "zurich", ...workspace, residency: ["ch"] },
];

async function build(fabric: TestFabric<Id>, stop: AbortSignal): Promise<void> {
  const admin = { listen: "127.0.0.1:0" };
  await fabric.enroll("eu-1", { models: { small: "tiny" }, cell: { admin, inference: { threads: 1 } } });
  await fabric.enroll("eu-2", {
    models: { small: "tiny" },
    cell: { admin, inference: { threads: 1 }, cell: { region: "eu/fr" } },
  });
  await fabric.enroll("us-1", { cell: { admin } });
  await fabric.writePolicy({ workspaces });
  await fabric.apply({ workspaces });
  const key = await fabric.createKey({ user: "anna", workspace: "legal" });
  for (const cell of fabric.all) cell.key = key;
  stop.throwIfAborted();
  await Promise.all(fabric.all.map((cell) => cell.start()));
  await fabric.joined();
}

async function show(title: string, cell: TestCell, key: string): Promise<void> {
  const body = JSON.stringify({
    model: "auto",
    max_tokens: 30,
    messages: [{ role: "user", content: "Say hello in one sentence." }],
  });
  const response = await cell.post("/v1/chat/completions", body, { authorization: `Bearer ${key}` });
  const { error, choices } = JSON.parse(await response.text());
  const [by, through] = ["cell", "forwarded-by"].map((name) => response.headers.get(`x-cloister-${name}`));
  console.log(`
${title}

  curl -i ${cell.url}/v1/chat/completions -H 'Authorization: Bearer ${key}' -d '${body}'

  ${response.status} from ${by}${through ? `, forwarded by ${through}` : ""}: ${error ? `${error.code}. ${error.message}` : JSON.stringify(choices[0].message.content)}`);
}

async function tour(fabric: TestFabric<Id>): Promise<void> {
  const { "eu-1": eu1, "eu-2": eu2, "us-1": us } = fabric.cells;
  const keyFor = (id: string): Promise<string> => fabric.createKey({ user: "anna", workspace: id }, us);
  console.log(`A fabric is running.

  eu-1  eu/de  ${eu1.url}  process ${eu1.pid}
  eu-2  eu/fr  ${eu2.url}  process ${eu2.pid}
  us-1  us     ${us.url}  process ${us.pid}, with no model`);
  await show("`legal` is pinned to eu, so the US cell refuses it and names the right cell:", us, us.key);
  await show("`support` is pinned too, with `ingress: any`, so the US cell forwards it:", us, await keyFor("support"));
  await show("`zurich` is pinned to ch, where no cell stands:", us, await keyFor("zurich"));
  console.log(`
More to try, in another terminal:

  npx cloister admin cells --watch --config ${us.config}
  npx cloister admin drain --config ${eu1.config}
  npx cloister fabric apply ${fabric.root}/policy.yaml --root ${fabric.root} --config ${us.config}
`);
}

const { values } = parseArgs({ options: { once: { type: "boolean" } } });
if (!findProgram("nats-server")) {
  console.error(
    "This needs nats-server. Install it with one of:\n  sudo apt-get install nats-server\n  brew install nats-server",
  );
  process.exit(2);
}
console.error("Getting a small model (270 MB, once), and starting nats-server and three cells…");
await testModel("tiny");
const { stop } = stopSignals();
const stopped = once(stop, "abort");
const fabric = await emptyFabric<Id>();
try {
  await build(fabric, stop);
  await Promise.race([tour(fabric), stopped]);
  if (!values.once && !stop.aborted) {
    console.log("Ctrl-C stops it all, and removes its files.");
    await stopped;
  }
} catch (error) {
  if (!stop.aborted) throw error;
} finally {
  await fabric.stop();
}
process.exit();
