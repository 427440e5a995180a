import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "kysely";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { verifyBundle } from "../cells/proof/verify.ts";
import { checkTree } from "../services/store/copy-tables.ts";
import { treatments } from "../services/store/erase/treatments.ts";
import { openPostgres } from "../services/store/postgres.ts";
import { openSqlite } from "../services/store/sqlite.ts";
import type { Database } from "../services/store/tables.ts";
import { calling, type Person, partsOf, people, playedBy, stepping } from "./support/assistant.ts";
import { eventually, legal, members, type TestCell, writeCell } from "./support/cell.ts";
import { inside } from "./support/fabric.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";
import { type Server, startPostgres, startRedis } from "./support/servers.ts";

const tools = [{ name: "notes.remember" }, { name: "drafts.write", ask: "always", approvers: ["zorbulon"] }];
const staying = { ...legal, tools: tools.slice(0, 1) };
const policy = { workspaces: [{ ...legal, tools, members: [...members, { user: "zorbulon", clearance: "secret" }] }] };

/** The name, and the stem of a word from each place where the person leaves text. */
const traces = ["zorbulon", "quokka", "wombat", "numbat", "axolotl", "pangolin", "okapi", "tapir", "gharial", "dugong"];

describe.each(["SQLite", "PostgreSQL"])("erasure on %s", (store) => {
  let cell: TestCell;
  let vendor: FakeVendor;
  let servers: Server[] = [];
  let who: Record<"anna" | "zorbulon", Person>;

  async function withDatabase<Result>(use: (db: Database) => Promise<Result>) {
    const url = servers[0]?.url;
    const db = await (url ? openPostgres({ url, variable: "" }) : openSqlite(join(cell.folder, "data/cloister.db")));
    return use(db).finally(() => db.destroy());
  }

  const tablesOf = async (db: Database) => (await db.introspection.getTables()).map(({ name }) => name);

  /** Every byte of the data folder, and every row of PostgreSQL. */
  async function found() {
    const files = await readdir(join(cell.folder, "data"), { recursive: true, withFileTypes: true });
    const texts = await Promise.all(
      files.filter((file) => file.isFile()).map((file) => readFile(join(file.parentPath, file.name), "latin1")),
    );
    if (servers.length > 0) {
      await withDatabase(async (db) => {
        for (const table of await tablesOf(db))
          texts.push(JSON.stringify((await sql`select * from ${sql.table(table)}`.execute(db)).rows));
      });
    }
    const all = texts.join("\n").toLowerCase();
    return traces.filter((trace) => all.includes(trace));
  }

  beforeAll(async () => {
    vendor = await startFakeVendor();
    if (store === "PostgreSQL") servers = await Promise.all([startPostgres(), startRedis()]);
    Object.assign(process.env, { DATABASE_URL: servers[0]?.url, REDIS_URL: servers[1]?.url });
    const shared = servers.length > 0 && { store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" } };
    cell = await writeCell({ cell: { ...playedBy(vendor), ...shared }, policy });
    who = await people(cell, "anna", "zorbulon");
    await cell.start();
  });

  afterAll(async () => {
    await cell.stop();
    await Promise.all([vendor.close(), ...servers.map((server) => server.stop())]);
  });

  it("says for every table how it is erased", async () => {
    const tables = (await withDatabase(tablesOf)).map((name) => name.replace(/^(passage_index)_.*/, "$1"));
    expect([...new Set(tables)].sort()).toEqual(Object.keys(treatments).sort());
  });

  it("leaves nothing of one person, while the cell runs, and all of another", async () => {
    const { anna, zorbulon } = who;
    await zorbulon.upload("wombats.txt", "The harbour lease ends when the quokkas are migrating.");
    await zorbulon.upload("old.txt", "The orchard permit is held by numbats.");
    await anna.upload("own.txt", "The turbine warranty lasts nine years.", "label=internal&readers=zorbulon,ben");
    vendor.reply = () => ({ text: "It says so [1]." });
    const [quoting, quotingOld, untouched] = [await anna.session(), await anna.session(), await anna.session()];
    expect(JSON.stringify(await quoting.say("When does the harbour lease end?"))).toContain("quokkas");
    expect(JSON.stringify(await quotingOld.say("Who holds the orchard permit?"))).toContain("numbats");
    const kept = await untouched.say("How long does the turbine warranty last?");
    await zorbulon.fetch("DELETE", "/v1/documents/old.txt");

    const [own, deleted] = [await zorbulon.session(), await zorbulon.session()];
    const { receipt } = await own.say("Tell me of axolotls.");
    await deleted.say("Tell me of pangolins.");
    await zorbulon.fetch("DELETE", deleted.path);
    await zorbulon.call("POST", "/v1/notes", { text: "I keep okapis." });
    vendor.reply = stepping(calling("drafts_write", { title: "A", text: "B" }));
    const approving = await anna.session("agent");
    await approving.say("Write it.");
    await approving.decide({ approve: false, answer: "Not before the tapirs agree." }, zorbulon);

    // Three turns outlast the erasure: two of theirs, and one of Anna's that has read their document.
    let release = () => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    vendor.reply = () => released.then(() => ({ text: "It says so [1]." }));
    const asked = vendor.requests.length;
    const body = { model: "small", messages: [{ role: "user", content: "Hello" }] };
    const late = [
      own.send({ text: "And of gharials?" }),
      zorbulon.call("POST", "/v1/chat/completions", body, {
        "content-type": "application/json",
        "x-cloister-agent": "dugong",
      }),
      (await anna.session()).send({ text: "When does the harbour lease end?" }),
    ];
    await eventually(() => vendor.requests.length === asked + 3);
    expect(await found()).toEqual(expect.arrayContaining(traces.filter((trace) => trace !== "pangolin")));
    const usage = () => inside(cell, async ({ get }) => (await get("store")).readUsage({ where: {} }));
    const before = await usage();
    await cell.writePolicy({ workspaces: [staying] });

    const refused = await cell.run(["erase", "--user", "zorbulon"]);
    expect(refused.stderr).toMatch(/sessions \(1\), notes \(1\), documents \(1\).*--yes/);
    // As after a crash at the end of the first step.
    await inside(cell, async ({ get }) => (await get("store")).shutOut({ user: "zorbulon" }));
    expect(await usage()).toEqual(before);
    const { stdout, stderr } = await cell.run(["erase", "--user", "zorbulon", "--yes", "--json"]);
    expect(stderr).toBe("");
    await late[0];
    await eventually(() => cell.logs.includes("caches dropped"));
    release();
    await Promise.all(late);
    expect(await found()).toEqual([]);

    expect((await zorbulon.call("GET", "/v1/sessions")).code).toBe("unauthenticated");
    expect((await untouched.messages()).at(-1)).toEqual(kept);
    expect((await quoting.messages()).map(({ parts }) => parts[0]?.type)).toEqual(["text", "withheld"]);
    const next = await quoting.say("How long does the turbine warranty last?");
    expect(partsOf(next, "citation")[0].text).toContain("nine years");

    const trust = await cell.json("/v1/trust");
    await inside(cell, async ({ get }) => {
      const opened = await get("store");
      const turn = (await opened.findLeaf(receipt!, { disclose: { readable: [] } }))!.bundle;
      expect(turn.disclosure).toBeUndefined();
      expect(verifyBundle(turn, trust).statement.predicate.id).toBe(receipt);
      const leaf = (await opened.findLeaf(JSON.parse(stdout).receipt))!.bundle;
      expect(verifyBundle(leaf, trust).statement.predicate).toMatchObject({ action: "user.erase" });
    });
    await withDatabase(checkTree);
  });
});
