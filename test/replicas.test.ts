import { existsSync } from "node:fs";
import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { cloister, eventually, legal, startCell, type TestCell, writeCell } from "./support/cell.ts";
import { type FakeVendor, lastUserText, startFakeVendor } from "./support/fake-vendor.ts";
import { noticeIn, user, verifiedReceipt } from "./support/receipts.ts";
import { freePort, type Server, startPostgres, startRedis } from "./support/servers.ts";

const store = { postgresEnv: "CELL_POSTGRES", redisEnv: "CELL_REDIS" };
let postgres: Server;
let redis: Server;
let vendor: FakeVendor;
let release = () => {};

const urlOf = (database: string) => postgres.url.replace(/postgres$/, database);
const envOf = (database: string) => ({ CELL_POSTGRES: urlOf(database), CELL_REDIS: redis.url });
const setupOf = (database: string, more: object = { store }) => ({
  cell: {
    cell: { tier: "full" },
    providers: [{ name: "vendor", kind: "openai", url: vendor.url, region: "eu", clearance: "internal", retries: 0 }],
    models: [{ name: "frontier", provider: "vendor", price: { input: 2, output: 10 } }],
    ...more,
  },
  policy: { workspaces: [{ ...legal, tier: "full" }] },
  env: envOf(database),
});
const ask = (cell: TestCell, text = "hello") => cell.post("/v1/chat/completions", user(text, { model: "frontier" }));

async function query(text: string, database = "postgres") {
  const client = new pg.Client(urlOf(database));
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** Starts a turn, and returns once the vendor is holding it. */
async function holdTurn(cell: TestCell) {
  vendor.requests.length = 0;
  const response = ask(cell, "hold");
  response.catch(() => {});
  await eventually(() => vendor.requests.length > 0);
  return { response };
}

beforeAll(async () => {
  [postgres, redis, vendor] = await Promise.all([startPostgres(), startRedis(), startFakeVendor()]);
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  vendor.reply = async (request) => {
    if (lastUserText(request) === "hold") await held;
    return { text: "Hello", usage: { input: 4, output: 6 } };
  };
});

afterAll(() => Promise.all([postgres.stop(), redis.stop(), vendor.close()]));

describe("replicas", () => {
  let cells: [TestCell, TestCell, TestCell];

  beforeAll(async () => {
    const write = () => writeCell(setupOf("postgres"));
    cells = await Promise.all([write(), write(), write()]);
    const key = await cells[0].createKey("anna");
    for (const cell of cells) cell.key = key;
  });

  afterAll(() => Promise.all(cells.map((cell) => cell.signal("SIGKILL").then(() => cell.stop()))));

  it("need the cell's keys, and a URL that is never printed", async () => {
    const withUrl = (CELL_POSTGRES: string) =>
      cloister(["usage", "--config", cells[0].config], { env: { CELL_POSTGRES } });
    const [keyless, ...badUrls] = await Promise.all([
      cells[1].run(["serve"]),
      withUrl(""),
      withUrl("postgres://cell:hunter2/x@127.0.0.1/cell"),
      withUrl(`postgres://cell:hunter2@127.0.0.1:${await freePort()}/cell`),
    ]);
    expect(keyless).toMatchObject({ status: 2, stderr: expect.stringContaining("from another replica") });
    expect(existsSync(join(cells[1].folder, "data/keys"))).toBe(false);
    expect(badUrls).toMatchObject([
      { status: 2, stderr: expect.stringContaining("CELL_POSTGRES is not set") },
      { status: 2, stderr: expect.stringContaining("CELL_POSTGRES is not a URL") },
      { status: 1, stderr: expect.stringContaining("CELL_POSTGRES: PostgreSQL cannot be reached (ECONNREFUSED)") },
    ]);
    expect(JSON.stringify(badUrls)).not.toContain("hunter2");
  });

  it("write one log, whose receipts verify from any of them", async () => {
    for (const { folder } of cells.slice(1))
      await cp(join(cells[0].folder, "data/keys"), join(folder, "data/keys"), { recursive: true });
    await Promise.all(cells.map((cell) => cell.start()));
    const answers = await Promise.all(Array.from({ length: 18 }, (_, at) => ask(cells[at % 3]!)));
    const receipts = await Promise.all(answers.map((answer, at) => verifiedReceipt(cells[(at + 1) % 3]!, answer)));
    expect(receipts.map(({ outcome }) => outcome)).toEqual(Array(18).fill("completed"));
    expect(await cells[1].json("/v1/trust")).toEqual(await cells[2].json("/v1/trust"));
    expect(await query("select sum(turns)::int as turns from usage")).toEqual([{ turns: 18 }]);
  });

  it("close the turns of one that is killed and one that is paused, which then fails its turn and carries on", async () => {
    const [witness, paused, killed] = cells;
    const { response } = await holdTurn(paused);
    await holdTurn(killed);
    const open = await query("select id from open_turns");
    process.kill(paused.pid, "SIGSTOP");
    await killed.signal("SIGKILL");
    await eventually(async () => (await query("select id from open_turns")).length === 0);
    process.kill(paused.pid, "SIGCONT");
    release();
    expect(await noticeIn(await response)).toMatchObject({ status: 500, message: expect.stringContaining("crashed") });
    const receipts = await Promise.all(open.map(({ id }) => verifiedReceipt(witness, id)));
    expect(receipts.map(({ outcome }) => outcome)).toEqual(["crashed", "crashed"]);
    await eventually(async () => (await paused.get("/readyz")).ok);
    expect((await verifiedReceipt(witness, await ask(paused))).outcome).toBe("completed");
  });

  it("lose no acknowledged turn when PostgreSQL is killed under load, and recover by themselves", async () => {
    const living = cells.slice(0, 2);
    const [acknowledged, refusals] = [[] as string[], new Set<string>()];
    let loading = true;
    const load = [...living, ...living, ...living].map(async (cell) => {
      while (loading) {
        const answer = await ask(cell);
        const { error } = JSON.parse(await answer.text());
        if (answer.ok) acknowledged.push(answer.headers.get("x-cloister-receipt")!);
        else refusals.add(`${error.code}: ${error.message}`);
      }
    });
    const ready = async () => Promise.all(living.map(async (cell) => (await cell.get("/readyz")).status));
    await eventually(() => acknowledged.length > 30);
    await postgres.kill();
    await eventually(async () => String(await ready()) === "503,503");
    await eventually(() => refusals.has("overloaded: The cell cannot use its store just now."));
    await postgres.start();
    await eventually(async () => String(await ready()) === "200,200");
    const before = acknowledged.length;
    await eventually(() => acknowledged.length > before + 30);
    loading = false;
    await Promise.all(load);

    await eventually(async () => (await query("select id from open_turns")).length === 0);
    const completed = (await query("select id from leaves where kind = 'completed'")).map(({ id }) => id);
    expect(completed).toEqual(expect.arrayContaining(acknowledged));
    expect((await verifiedReceipt(cells[1], acknowledged[0]!)).outcome).toBe("completed");
    const [{ counted, receipted, crashed }] = await query(`
      select (select sum(turns) from usage) as counted, count(*) filter (where kind = 'crashed') as crashed,
        count(*) filter (where model is not null and kind <> 'refused') as receipted from leaves`);
    expect([counted, crashed]).toEqual([receipted, "2"]);
    expect(await Promise.all(living.map((cell) => cell.signal("SIGTERM")))).toEqual([0, 0]);
  });
});

describe("cloister store migrate", () => {
  let cell: TestCell;
  let old: Response;
  let onSqlite: string;

  const migrate = (database = "moved") =>
    cloister(["store", "migrate", "--json", "--config", cell.config], { env: envOf(database) });
  const refused = (status: number, text: string) => ({ status, stderr: expect.stringContaining(text) });
  const inFile = (statement: string) => new Sqlite(join(cell.folder, "data/cloister.db")).exec(statement).close();

  beforeAll(async () => {
    [cell] = await Promise.all([startCell(setupOf("moved", {})), query("create database moved")]);
    await query("create database other");
    old = await ask(cell);
    await Promise.all(Array.from({ length: 20 }, () => ask(cell)));
    vendor.reply = () => ({ hangAfter: 0 });
    await holdTurn(cell);
    vendor.reply = () => ({ text: "Hello" });
    onSqlite = join(cell.folder, "sqlite.yaml");
    await cp(cell.config, onSqlite);
    await writeFile(cell.config, `${await readFile(cell.config, "utf8")}store: ${JSON.stringify(store)}\n`);
  });

  afterAll(() => cell.stop());

  it("refuses a serving cell, a database that holds a log, and a log that was changed", async () => {
    expect(await Promise.all([migrate(), cell.run(["serve"])])).toMatchObject([
      refused(1, "Stop it first"),
      refused(2, "cloister store migrate"),
    ]);
    await cell.signal("SIGKILL");
    expect(await migrate("postgres")).toMatchObject(refused(1, "holds a log already"));
    inFile("update leaves set statement = statement || ' ' where position = 3");
    expect(await migrate()).toMatchObject(refused(1, "leaf 3 of the log is missing or changed"));
    inFile("update leaves set statement = trim(statement)");
    expect(await query("select * from leaves", "moved")).toEqual([]);
  });

  it("serves from neither store after a commit that failed, and moves everything when run again", async () => {
    const failAtCommit = `
      create function fail() returns trigger language plpgsql as 'begin raise ''no room''; end';
      create constraint trigger fail after insert on log_head initially deferred for each row execute function fail()`;
    await query(failAtCommit, "moved");
    expect(await migrate()).toMatchObject(refused(1, "no room"));
    expect(await Promise.all([cloister(["serve", "--config", onSqlite]), cell.run(["serve"])])).toMatchObject([
      refused(1, "moved to PostgreSQL"),
      refused(2, "cloister store migrate"),
    ]);
    await query("drop function fail cascade", "moved");
    inFile(`
      with recursive n(i) as (select 1 union all select i + 1 from n where i < 1200)
      insert into principals select i, 'legal', 'user-' || i from n`);

    const { stdout, stderr } = await migrate();
    const moved = JSON.parse(stdout);
    expect(moved).toMatchObject({ crashedTurns: 1, tables: { leaves: 23, principals: 1201, tree_nodes: 1 } });
    expect(stderr).toContain("leaves: copied 23 of 23");
    expect(await query("select kind from leaves where position > 22 order by position", "moved")).toEqual([
      { kind: "crashed" },
      { kind: "store.migrate" },
    ]);
    // As if it had been killed just after PostgreSQL's commit.
    inFile("update moved set done = 0");
    expect(JSON.parse((await migrate()).stdout)).toEqual({ alreadyDone: true, receipt: moved.receipt });
  });

  it("leaves old keys and receipts working, and no way to a second log", async () => {
    const [again, elsewhere] = await Promise.all([
      migrate("other"),
      cloister(["usage", "--config", cell.config], { env: envOf("other") }),
      cell.start(),
    ]);
    expect([again, elsewhere]).toMatchObject([refused(1, "would fork its log"), refused(1, "does not hold it")]);
    for (const answer of [old, await ask(cell)])
      expect((await verifiedReceipt(cell, answer)).outcome).toBe("completed");
    expect(await query("select sum(turns)::int as turns from usage", "moved")).toEqual([{ turns: 23 }]);
  });
});
