import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "kysely";
import { afterAll, beforeAll, expect, it } from "vitest";
import { verify } from "../cells/proof/library.ts";
import { storyOf } from "../cells/proof/story.ts";
import { verifyBundle } from "../cells/proof/verify.ts";
import { apply, sign } from "../services/cli/fabric/decrees.ts";
import type { Composition } from "../services/compose.ts";
import { withRoot } from "../services/fabric/root.ts";
import { dropLeftover } from "../services/moving/leftover.ts";
import { Move, type Wishes } from "../services/moving/new-home.ts";
import { serveMoves } from "../services/moving/old-home.ts";
import { checkTree } from "../services/store/copy-tables.ts";
import { requireNoMove } from "../services/store/erase/moves.ts";
import { cargo, consideredTables } from "../services/store/moving/cargo.ts";
import { openPostgres } from "../services/store/postgres.ts";
import { openSqlite } from "../services/store/sqlite.ts";
import type { Store } from "../services/store/store.ts";
import type { Database } from "../services/store/tables.ts";
import { type Chat, calling, Person, playedBy, stepping } from "./support/assistant.ts";
import { eventually, legal, type TestCell } from "./support/cell.ts";
import { emptyFabric, inside, serveInside, type TestFabric } from "./support/fabric.ts";
import { type FakeVendor, type Json, startFakeVendor } from "./support/fake-vendor.ts";
import { type Server, startPostgres, startRedis } from "./support/servers.ts";

/** A word from each place where the workspace keeps text. */
const traces = ["quokka", "axolotl", "okapi", "tapir", "gharial", "dugong", "numbat", "pangolin"];

const budget = { tokensPerMonth: 1_000_000 };
const tools = [{ name: "drafts.write", ask: "always" }];
const policyAt = (home: string, more: object = {}) => ({
  organizations: [{ id: "acme", home: "eu-1", administrators: [{ user: "anna" }] }],
  workspaces: [
    { ...legal, home, budget, tools, ...more },
    { ...legal, id: "other", organization: undefined, home: "eu-1" },
  ],
});

const homes = ["eu-1"];
let fabric: TestFabric<"eu-1" | "eu-2" | "eu-low">;
let sqlite: TestCell;
let postgres: TestCell;
let postgresParts: Composition;
let servers: Server[];
let vendor: FakeVendor;
let anna: Person;
let neighbour: Person;
let asked: Chat;
let waiting: Chat;
let change: string;
let before: Json;

async function withDatabase<Result>(cell: TestCell, use: (db: Database) => Promise<Result>) {
  const db = await (cell === postgres
    ? openPostgres({ url: servers[0]!.url, variable: "" })
    : openSqlite(join(cell.folder, "data/cloister.db")));
  return use(db).finally(() => db.destroy());
}

const within: typeof inside = (cell, use) => (cell === postgres ? use(postgresParts) : inside(cell, use));

const tablesOf = async (db: Database) => (await db.introspection.getTables()).map(({ name }) => name);
const rowsOf = async (db: Database, table: string) => (await sql`select * from ${sql.table(table)}`.execute(db)).rows;

/** In every byte of SQLite's folder, or every row of PostgreSQL. */
async function tracesOn(cell: TestCell) {
  const files = await readdir(join(cell.folder, "data"), { recursive: true, withFileTypes: true });
  const texts = await Promise.all(
    files.filter((file) => file.isFile()).map((file) => readFile(join(file.parentPath, file.name), "latin1")),
  );
  if (cell === postgres)
    await withDatabase(cell, async (db) => {
      for (const table of await tablesOf(db)) texts.push(JSON.stringify(await rowsOf(db, table)));
    });
  return traces.filter((trace) => texts.some((text) => text.includes(trace)));
}

async function everything() {
  const paths = ["sessions", "notes", "documents", "knowledge", `changes/${change}`, "councils/mine", "decisions"];
  const all = await Promise.all(
    [...paths.map((path) => `/v1/${path}`), asked.path].map((path) => anna.call("GET", path)),
  );
  expect(all.map(({ code }) => code)).toEqual(all.map(() => undefined));
  return all;
}

const refusalOn = async (cell: TestCell) => (await new Person(cell, anna.key).call("GET", "/v1/notes")).code;

async function served(cell: TestCell) {
  await eventually(async () => (await refusalOn(cell)) === undefined);
  anna.cell = cell;
}

async function makeHome(home: string) {
  await fabric.apply(policyAt(home, { formerHomes: homes }));
  homes.push(home);
}

async function rehome(home: TestCell, old: TestCell) {
  await makeHome(home === sqlite ? "eu-1" : "eu-2");
  await eventually(async () => (await refusalOn(old)) === "wrong_cell" && (await refusalOn(home)) !== "wrong_cell");
}

/** Runs the move in this process. `watch` comes before each call of the store, and throws to stand for a crash. */
function moveTo(
  cell: TestCell,
  watch: (name: string, ...given: Json[]) => unknown = () => {},
  more: Partial<Wishes> = {},
) {
  return within(cell, async ({ get }) => {
    const real: Json = await get("store");
    const store = new Proxy({} as Store, {
      get:
        (_, name: string) =>
        async (...given: unknown[]) => {
          await watch(name, ...given);
          return real[name](...given);
        },
    });
    const wishes = { workspace: "legal", confirm: async () => {}, onProgress() {}, ...more };
    return new Move({ node: (await get("fabric"))!, store }, wishes).run();
  });
}

const crashBefore = (wanted: string) => (name: string, _?: Json, second?: Json) => {
  if (`${name} ${second?.state ?? second?.table}` === wanted) throw new Error("crashed");
};

async function verified(path: string) {
  const verdict = verify(await anna.call("GET", path), await anna.call("GET", "/v1/trust"));
  expect(verdict).toMatchObject({ verified: true });
}

beforeAll(async () => {
  [vendor, fabric, ...servers] = await Promise.all([startFakeVendor(), emptyFabric(), startPostgres(), startRedis()]);
  Object.assign(process.env, { DATABASE_URL: servers[0]!.url, REDIS_URL: servers[1]!.url });
  const { providers, models } = playedBy(vendor);
  const cell = { providers, models: [...models, { name: "vectors", provider: "own", purpose: "embedding" }] };
  sqlite = await fabric.enroll("eu-1", { cell });
  postgres = await fabric.enroll("eu-2", {
    cell: { ...cell, store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" } },
  });
  await fabric.enroll("eu-low", { cell: { cell: { clearance: "internal" } } });
  await fabric.apply(policyAt("eu-1"));
  sqlite.key = postgres.key = await fabric.createKey({ user: "anna", workspace: "legal" });
  anna = new Person(sqlite, sqlite.key);
  neighbour = new Person(sqlite, await fabric.createKey({ user: "anna", workspace: "other" }));
  [postgresParts] = await Promise.all([serveInside(postgres), sqlite.start()]);
  serveMoves({ node: (await postgresParts.get("fabric"))!, store: await postgresParts.get("store") });
  await fabric.joined([sqlite, postgres]);

  await anna.upload("lease.txt", "The harbour lease ends when the quokkas migrate.");
  await neighbour.upload("own.txt", "The turbine warranty lasts nine years.");
  const long = Array.from({ length: 60 }, (_, at) => `Clause ${at}. ${"Filler words go here. ".repeat(40)}`);
  await anna.upload("long.txt", long.join("\n\n"), "label=secret");
  vendor.reply = () => ({ text: "It says so [1]." });
  asked = await anna.session();
  await asked.say("When does the harbour lease end, for axolotls?");
  await anna.call("POST", "/v1/notes", { text: "I keep okapis." });
  await anna.call("POST", "/v1/knowledge", {
    text: "A tapir signs each lease.",
    label: "internal",
    source: { document: "lease.txt" },
  });
  const files = [{ path: "a.txt", previous: "old\n", content: "gharial\n" }];
  change = (await anna.call("POST", "/v1/changes", { title: "Add", files })).id;
  const yaml = "roles: { r: { prompt: dugong, members: [small] } }\nsteps: [{ id: s, roles: r }]";
  await anna.call("PUT", "/v1/councils/mine", { yaml });
  await anna.call("PUT", "/v1/organizations/acme/instructions", { text: "Mention numbats." });
  vendor.reply = stepping(calling("drafts_write", { title: "A", text: "pangolin" }));
  waiting = await anna.session("agent");
  await waiting.say("Write it.");
  const unembedded = (db: Database) => db.selectFrom("passage_vectors").select("id").where("model", "=", "").execute();
  await eventually(async () => (await withDatabase(sqlite, unembedded)).length === 0);
  before = await everything();
});

afterAll(async () => {
  await postgresParts.close();
  await fabric.stop();
  await Promise.all([vendor.close(), ...servers.map((server) => server.stop())]);
});

it("says for every table how it moves", async () => {
  const tables = (await withDatabase(sqlite, tablesOf)).map((name) => name.replace(/^(passage_index)_.*/, "$1"));
  expect([...new Set(tables)].sort()).toEqual(consideredTables.toSorted());
});

it("refuses a cell that the policy does not name, or that is not cleared for a label", async () => {
  await expect(moveTo(postgres)).rejects.toMatchObject({
    notice: {
      message: expect.stringContaining("is eu-1, and not eu-2"),
      recovery: expect.stringContaining("new home"),
    },
  });
  await makeHome("eu-low");
  await eventually(() => refusalOn(sqlite));
  await expect(moveTo(fabric.cells["eu-low"])).rejects.toThrow("labelled secret, for which eu-low is not cleared");
  await makeHome("eu-1");
  // Or each command would wait to hear from it.
  const { text } = await withRoot(fabric.root, async (root) =>
    root.revoke((await root.certificates()).flatMap(({ cell, serial }) => (cell === "eu-low" ? serial : []))),
  );
  await inside(sqlite, async ({ get }) => (await get("fabric"))!.publish(text));
  await eventually(async () => (await refusalOn(sqlite)) === "overloaded");
  await expect(moveTo(sqlite)).rejects.toThrow("eu-low has been its home since, and does not answer");
  expect((await moveTo(sqlite, undefined, { from: "eu-1" })).outcome).toBe("stayed");
  await served(sqlite);
});

it("signs a new home only when told to, and then serves nothing until the move", async () => {
  const [file, root] = [await fabric.writePolicy(policyAt("eu-2")), fabric.root];
  await expect(sign(file, { root })).rejects.toThrow("changes from eu-1 to eu-2. Pass --move");
  await apply(file, { root, config: sqlite.config, move: true });
  homes.push("eu-2");
  await eventually(
    async () => (await refusalOn(postgres)) === "overloaded" && (await refusalOn(sqlite)) === "wrong_cell",
  );
  const write = await new Person(postgres, anna.key).fetch("POST", "/v1/sessions", {});
  expect([write.status, write.headers.get("retry-after")]).toEqual([503, "1"]);
  expect(await write.text()).toContain("legal is moving");
  // The new home does not know yet what has been spent.
  const turn = await postgres.post("/v1/chat/completions", {
    model: "small",
    messages: [{ role: "user", content: "Hi" }],
  });
  expect(turn.status).toBe(503);
});

it("refuses an erasure on a home whose content has yet to arrive", async () => {
  const { status, stderr } = await postgres.run(["erase", "--user", "anna", "--yes"]);
  expect([status, stderr]).toEqual([1, expect.stringContaining("legal is changing its home")]);
});

it("can be called off after a whole copy, which is then deleted", async () => {
  const stay = async (name: string, _?: Json, after?: Json) => {
    if (name !== "swapCustody" || after.state !== "copied") return;
    await inside(sqlite, async ({ get }) => {
      const late = (await get("store")).deleteSession(asked.id);
      await expect(late).rejects.toMatchObject({ notice: { code: "overloaded" } });
    });
    for (const cell of [sqlite, postgres])
      await within(cell, async ({ get }) => {
        const store = await get("store");
        await expect(store.shutOut({ user: "anna" })).rejects.toThrow("legal is changing its home");
        await expect(store.erase({ user: "anna" })).rejects.toThrow("legal is changing its home");
        expect(await store.shutOut({ user: "ben", workspace: "other" })).toEqual([]);
      });
    await rehome(sqlite, postgres);
    await eventually(async () => (await refusalOn(sqlite)) === "overloaded");
    expect(await moveTo(sqlite)).toMatchObject({ outcome: "stayed", cleared: [{ cell: "eu-2" }] });
  };
  await expect(moveTo(postgres, stay)).rejects.toThrow("taken over");
  await served(sqlite);
  expect([await everything(), await tracesOn(postgres)]).toEqual([before, []]);
});

it("moves all to PostgreSQL, though each cell dies on the way", async () => {
  await rehome(postgres, sqlite);
  const counts = (cell: TestCell) =>
    within(cell, async ({ get }) => (await (await get("store")).inventoryOf("legal")).rows);
  const vectors = async (db: Database) =>
    (await db.selectFrom("passage_vectors").selectAll().orderBy("id").execute()).map(({ vector }) => vector);
  const [rows, embedded] = [await counts(sqlite), await withDatabase(sqlite, vectors)];
  expect([...cargo.keys()].filter((table) => !rows[table])).toEqual([]);
  expect(await tracesOn(sqlite)).toEqual(traces);

  const killOld = (name: string, _?: Json, load?: Json) =>
    name === "landPage" && load.table === "passages" && sqlite.signal("SIGKILL");
  await expect(moveTo(postgres, killOld)).rejects.toThrow("eu-1 cannot be reached");
  await sqlite.start();
  await fabric.joined([sqlite, postgres]);
  // The old home has let go, and the new one has not taken over.
  await expect(moveTo(postgres, crashBefore("swapCustody here"))).rejects.toThrow("crashed");
  expect(await refusalOn(postgres)).toBe("overloaded");
  expect(await moveTo(postgres)).toMatchObject({ outcome: "moved", from: "eu-1", cleared: [{ cell: "eu-1" }] });

  await served(postgres);
  expect([await everything(), await counts(postgres)]).toEqual([before, rows]);
  expect(await withDatabase(postgres, vectors)).toEqual(embedded.toSpliced(1, 1));
  expect([await refusalOn(sqlite), await tracesOn(sqlite)]).toEqual(["wrong_cell", []]);
  expect(JSON.stringify(await neighbour.call("GET", "/v1/documents"))).toContain("own.txt");
});

it("goes on where it was, with old receipts and new", async () => {
  const { receipt } = (await asked.messages()).at(-1)!;
  await verified(`/v1/receipts/${receipt}`);
  await verified(`${asked.path}/bundle`);
  expect((await waiting.decide({ approve: true })).status).toBe("completed");
  vendor.reply = () => ({ text: "As I said [1]." });
  expect(JSON.stringify(await (await anna.session()).say("When does the harbour lease end?"))).toContain("quokkas");
  expect(vendor.requests.at(-1)!.raw).toContain("Mention numbats.");
  await asked.say("And then?");
  await verified(`${asked.path}/bundle`);
  const { statement } = await anna.call("GET", `${asked.path}/bundle`);
  expect(JSON.parse(statement).predicate.session.previousId).toBe(receipt);
  await asked.say("And after that?");
  const part = verifyBundle(await anna.call("GET", `${asked.path}/bundle`), await anna.call("GET", "/v1/trust"));
  expect(storyOf(part)[0]).toContain(`up to "${receipt}", is not shown or checked`);
  await expect(moveTo(postgres, undefined, { from: "eu-1" })).rejects.toThrow("eu-2 has its own copy");
});

it("moves back to SQLite by the command, with a row of several megabytes, and erases there", async () => {
  await withDatabase(postgres, (db) =>
    db
      .updateTable("messages")
      .set({ parts: JSON.stringify([{ type: "text", text: "axolotls ".repeat(300_000) }]) })
      .where("session", "=", asked.id)
      .where("seq", "=", 0)
      .execute(),
  );
  const held = await everything();
  await rehome(sqlite, postgres);
  const { status, stdout, stderr } = await sqlite.run(["workspace", "move", "legal", "--yes", "--json"]);
  expect([status, stderr]).toEqual([0, expect.stringContaining("documents: copied 2 of 2")]);
  expect(JSON.parse(stdout)).toMatchObject({ outcome: "moved", from: "eu-2", rows: { sessions: 3 } });
  await served(sqlite);
  expect([await everything(), await tracesOn(postgres)]).toEqual([held, []]);
  expect(JSON.stringify(await (await anna.session()).say("When does the harbour lease end?"))).toContain("quokkas");

  const movesIn = async (db: Database) => {
    await checkTree(db);
    const leaves = await db.selectFrom("leaves").select("kind").orderBy("position").execute();
    return leaves.flatMap(({ kind }) => /^workspace\.(.*)/.exec(kind)?.[1] ?? []);
  };
  expect([await withDatabase(sqlite, movesIn), await withDatabase(postgres, movesIn)]).toEqual([
    ["stay", "stay", "leave", "arrive"],
    ["arrive", "leave"],
  ]);
  await inside(sqlite, async ({ get }) => {
    const [store, person] = [await get("store"), { user: "anna", workspace: "legal" }];
    await store.shutOut(person);
    await store.erase(person);
  });
  expect(await tracesOn(sqlite)).toEqual(["numbat"]);
  // As for an erasure that began before these moves.
  const overtaken = withDatabase(sqlite, (db) => requireNoMove(db, { user: "anna" }, []));
  await expect(overtaken).rejects.toThrow("legal is changing its home");
});

it("starts empty only when asked to, and when no live cell has the content", async () => {
  await makeHome("eu-2");
  await eventually(
    async () => (await postgresParts.get("policy")).current.workspaces.get("legal")!.homes.workspace === "eu-2",
  );
  await expect(moveTo(postgres, undefined, { empty: true })).rejects.toThrow("eu-1 has legal");
  await sqlite.signal("SIGKILL");
  await expect(moveTo(postgres)).rejects.toThrow("No live cell has legal");
  expect((await moveTo(postgres, undefined, { empty: true })).outcome).toBe("emptied");
  await sqlite.start();
  // Her key for legal was erased.
  sqlite.key = postgres.key = neighbour.key;
  await fabric.joined([sqlite, postgres]);
  expect(await moveTo(postgres)).toMatchObject({ outcome: "already_here", alsoOn: ["eu-1"] });
});

it("does not serve a stale copy on a home that it returns to, and replaces it with the latest", async () => {
  anna = new Person(postgres, await fabric.createKey({ user: "anna", workspace: "legal" }));
  await served(postgres);
  await anna.call("POST", "/v1/notes", { text: "I keep okapis." });
  await rehome(sqlite, postgres);
  expect(await refusalOn(sqlite)).toBe("overloaded");
  const questions: string[] = [];
  const moved = await moveTo(sqlite, undefined, { confirm: async (question) => void questions.push(question) });
  expect([moved.from, questions]).toEqual(["eu-2", [expect.stringContaining("here now is deleted first")]]);
  await served(sqlite);
  expect(JSON.stringify(await anna.call("GET", "/v1/notes"))).toContain("okapis");
});

it("drops the copy on an old home that was lost in mid-move, once another serves, and then erases there", async () => {
  const drop = (confirm = async () => {}) =>
    inside(sqlite, async ({ get }) =>
      dropLeftover({ node: (await get("fabric"))!, store: await get("store") }, "legal", confirm),
    );
  const erase = () => withDatabase(sqlite, (db) => requireNoMove(db, { user: "anna" }));
  await expect(drop()).rejects.toThrow("eu-1 is the home of legal");
  await rehome(postgres, sqlite);
  await expect(moveTo(postgres, crashBefore("swapCustody copied"))).rejects.toThrow("crashed");
  await expect(drop()).rejects.toThrow("may be the only one");
  await sqlite.signal("SIGKILL");
  expect((await moveTo(postgres, undefined, { empty: true })).outcome).toBe("emptied");
  await expect(erase()).rejects.toThrow("cloister workspace drop legal");
  await expect(drop(() => Promise.reject(new Error("declined")))).rejects.toThrow("declined");
  expect(await tracesOn(sqlite)).toContain("okapi");
  const { status, stdout } = await sqlite.run(["workspace", "drop", "legal", "--yes"]);
  expect([status, stdout]).toEqual([0, expect.stringContaining("Deleted the copy of legal on eu-1")]);
  expect([await tracesOn(sqlite), await erase()]).toMatchObject([[], [{ state: "cleared" }]]);
});
