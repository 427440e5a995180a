import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { withHomes } from "../../cells/fabric/homes.ts";
import { policySchema } from "../../cells/policy/schema.ts";
import { withCell } from "../../services/cli/cell.ts";
import { type Composition, compose } from "../../services/compose.ts";
import { loadConfig } from "../../services/config/load.ts";
import { acceptGrant, requestEnrolment } from "../../services/fabric/identity.ts";
import { createRoot, withRoot } from "../../services/fabric/root.ts";
import { startGateway } from "../../services/gateway/gateway.ts";
import { idOfKey, type NewKey } from "../../services/keys/api-keys.ts";
import { type CellSetup, eventually, legal, type TestCell, writeCell } from "./cell.ts";
import { type Server, startNats } from "./servers.ts";

/** A cell's parts in this process, which is quicker than a command. */
export async function inside<Result>(cell: TestCell, use: (parts: Composition) => Promise<Result>): Promise<Result> {
  return withCell({ ...(await loadConfig(cell.config)), logLevel: "error" }, use);
}

/** A real nats-server, a root, and cells as processes of their own. */
export class TestFabric<Id extends string = string> {
  readonly nats: Server;
  readonly root: string;
  readonly cells = {} as Record<Id, TestCell>;

  constructor(nats: Server, root: string) {
    this.nats = nats;
    this.root = root;
  }

  get all(): TestCell[] {
    return Object.values(this.cells);
  }

  /** Writes a cell and does not enrol it. Its region follows from its id: `us-1` is in us, any other in eu/de. */
  async write(id: Id, { cell = {}, ...setup }: CellSetup = {}): Promise<TestCell> {
    const identity = { id, region: id.startsWith("us") ? "us" : "eu/de", ...(cell.cell as object) };
    const fabric = { nats: [this.nats.url], ...(cell.fabric as object) };
    this.cells[id] = await writeCell({ ...setup, cell: { ...cell, cell: identity, fabric } });
    return this.cells[id];
  }

  async enroll(id: Id, setup?: CellSetup): Promise<TestCell> {
    const cell = await this.write(id, setup);
    const config = await loadConfig(cell.config);
    const asked = await requestEnrolment(
      config,
      await inside(cell, async ({ get }) => (await get("store")).verifierKey()),
    );
    await acceptGrant(config, await withRoot(this.root, (root) => root.certify(asked, 86_400_000)));
    return cell;
  }

  async writePolicy(policy: object = {}): Promise<string> {
    const file = join(this.root, "policy.yaml");
    await writeFile(file, stringify({ organizations: [{ id: "acme" }], workspaces: [legal], ...policy }));
    return file;
  }

  /** Signs and publishes, and returns the signed file. */
  async apply(policy: object = {}, through = this.all[0]!): Promise<string> {
    const written = policySchema.parse({ organizations: [{ id: "acme" }], workspaces: [legal], ...policy });
    const { text } = await withRoot(this.root, async (root) =>
      root.decree("policy", withHomes(written, undefined, await root.certificates()).document),
    );
    await inside(through, async ({ get }) => (await get("fabric"))!.publish(text));
    return text;
  }

  createKey(wanted: NewKey, on = this.all[0]!): Promise<string> {
    return inside(on, async ({ get }) => {
      const key = await (await get("keys")).create(wanted);
      await (await get("fabric"))!.announceKey(idOfKey(key));
      return key;
    });
  }

  /** Waits until each of these cells counts all of them as live. */
  async joined(cells = this.all): Promise<void> {
    for (const cell of cells)
      await eventually(async () => (await cell.json("/v1/usage")).cells?.length === cells.length);
  }

  async stop(): Promise<void> {
    await Promise.all(this.all.map((cell) => cell.stop()));
    await this.nats.stop();
    await rm(this.root, { recursive: true, force: true });
  }
}

export async function emptyFabric<Id extends string>(nats?: Server): Promise<TestFabric<Id>> {
  const root = await mkdtemp(join(tmpdir(), "cloister-root-"));
  await createRoot(root);
  return new TestFabric<Id>(nats ?? (await startNats()), root);
}

/** Every cell serves, knows the others, and has as its `key` one of Anna's in the workspace `legal`. */
export async function startFabric<Id extends string>(
  setups: Record<Id, CellSetup>,
  policy: object = {},
  nats?: Server,
) {
  const fabric = await emptyFabric<Id>(nats);
  try {
    for (const [id, setup] of Object.entries<CellSetup>(setups)) await fabric.enroll(id as Id, setup);
    await fabric.apply(policy);
    const key = await fabric.createKey({ user: "anna", workspace: "legal" });
    for (const cell of fabric.all) cell.key = key;
    await Promise.all(fabric.all.map((cell) => cell.start()));
    await fabric.joined();
  } catch (error) {
    await fabric.stop();
    throw error;
  }
  return fabric;
}

/** Serves a cell's API from this process, which costs far less than one of its own. */
export async function serveInside(cell: TestCell): Promise<Composition> {
  const parts = compose({ ...(await loadConfig(cell.config)), logLevel: "error" }, { brief: true });
  const context = await parts.get("gateway");
  const gateway = await startGateway(parts.config.http, context);
  cell.url = gateway.url;
  context.fabric!.presence.activity.url = gateway.url;
  context.fabric!.announce();
  return { ...parts, close: () => gateway.close(new AbortController().signal).then(parts.close) };
}
