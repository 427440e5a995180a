import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "kysely";
import { pino } from "pino";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { verifyBundle } from "../cells/proof/verify.ts";
import type { JournalEntry } from "../cells/turn/ports.ts";
import { policyEvidence } from "../services/proof/policy-evidence.ts";
import { GroupJournal } from "../services/store/journal.ts";
import type { KeyListing } from "../services/store/keys.ts";
import { LeaseHolder } from "../services/store/lease-holder.ts";
import { Log } from "../services/store/log.ts";
import { openPostgres } from "../services/store/postgres.ts";
import { sqlStore } from "../services/store/sql-store.ts";
import { openSqlite } from "../services/store/sqlite.ts";
import type { Store } from "../services/store/store.ts";
import type { Database, Dialect } from "../services/store/tables.ts";
import { eventually } from "./support/cell.ts";
import { ask, hello, localEntry, memoryCell, scriptedModel } from "./support/scripted.ts";
import { type Server, startPostgres } from "./support/servers.ts";

const newKey = () => generateKeyPairSync("ed25519").privateKey;
const logKey = newKey();
const none = { opened: [], closed: [], discarded: [] };
let postgres: Server;
let admin: Database;
let folder: string;
let places = 0;
let opened: Database[] = [];
let turns: JournalEntry[];
let first: JournalEntry;
let second: JournalEntry;

const urlOf = (port = postgres.port, more = "") =>
  `postgres://cloister@127.0.0.1:${port}/postgres?options=${encodeURIComponent(`-c search_path=cell_${places} ${more}`)}`;
const crashed = (entry: JournalEntry): JournalEntry => ({
  ...entry,
  outcome: "crashed",
  statement: entry.statement.replace('"completed"', '"crashed"'),
});
const key = (id: string, more: Partial<KeyListing> = {}): KeyListing => ({
  ...{ id, hash: `hash-${id}`, user: "anna", workspace: "legal", agent: null, role: null },
  ...{ createdAtMs: 2 ** 41, expiresAtMs: null, revokedAtMs: null, issuer: null, leasedUntilMs: null, ...more },
});

async function newPlace() {
  await sql.raw(`create schema cell_${++places}`).execute(admin);
}

async function open(dialect: Dialect, { cell = "eu-1", signer = logKey, url = urlOf(), patience = usual } = {}) {
  const db = await (dialect === "sqlite"
    ? openSqlite(join(folder, `${places}.db`))
    : openPostgres({ url, variable: "URL" }, patience));
  opened.push(db);
  const log = new Log(cell, signer);
  await log.claim(db);
  return { db, store: sqlStore(db, log, dialect) };
}
const usual = { idleMs: 30_000, lockMs: 30_000, statementMs: 30_000, silenceMs: 30_000 };

beforeAll(async () => {
  [postgres, folder] = await Promise.all([startPostgres(), mkdtemp(join(tmpdir(), "cloister-"))]);
  admin = await openPostgres({ url: postgres.url, variable: "URL" });
  const { cell, journal } = memoryCell([localEntry("small", scriptedModel(hello))]);
  await Promise.all(Array.from({ length: 150 }, () => ask(cell, "Hi")));
  turns = journal.closed;
  [first, second] = turns as [JournalEntry, JournalEntry];
});

beforeEach(newPlace);

afterEach(async () => {
  await Promise.all(opened.map((db) => db.destroy()));
  opened = [];
});

afterAll(async () => {
  await admin.destroy();
  await Promise.all([postgres.stop(), rm(folder, { recursive: true })]);
});

describe.each(["sqlite", "postgres"] as const)("a store on %s", (dialect) => {
  let db: Database;
  let store: Store;
  const kinds = async () => (await store.listLeaves({ after: -1, limit: 1000 })).map(({ kind }) => kind);
  const counted = async () => (await store.readUsage({ where: {} })).turns;

  beforeEach(async () => {
    ({ db, store } = await open(dialect));
  });

  it("gives a link out once, keeps a person's newest sign-ins, and forgets expired ones", async () => {
    const anna = { user: "anna", role: null, groups: ["counsel"], keyHash: null };
    const later = Date.now() + 60_000;
    await store.addSignIn("link", "link", anna, later);
    expect(await store.findSignIn("link")).toBeUndefined();
    const taken = await Promise.all([store.takeSignIn("link", "link"), store.takeSignIn("link", "link")]);
    expect(taken.filter(Boolean)).toEqual([anna]);
    await store.addSignIn("browser", "expired", anna, 1);
    expect(await store.findSignIn("expired")).toBeUndefined();
    for (let at = 0; at <= 100; at++) await store.addSignIn("browser", `${at}`, anna, later + at);
    expect([await store.findSignIn("0"), await store.findSignIn("1")]).toEqual([undefined, anna]);
    expect(await store.endSignIns("anna")).toBe(100);
  });

  it("proves every leaf that two writers appended, after one has closed", async () => {
    const { store: other } = await open(dialect);
    const parts = [0, 7, 80, 81, 120, 150].map((end, at, ends) => turns.slice(ends[at - 1] ?? 0, end));
    const write = (closed: JournalEntry[], at: number) => [store, other][at % 2]!.changeTurns("o", { ...none, closed });
    // Two connections to a file would block each other on this one thread.
    if (dialect === "sqlite") for (const [at, part] of parts.entries()) await write(part, at);
    else await Promise.all(parts.map(write));
    await other.close();
    await expect(other.listKeys()).rejects.toThrow("destroyed");

    await store.keepEvidence(policyEvidence(memoryCell([]).cell.policy()));
    const trust = { logKeys: [await store.verifierKey()] };
    expect((await store.listLeaves({ after: -1, limit: 999 })).map(({ position }) => position)).toEqual([
      ...turns.keys(),
    ]);
    for (const { id, principal } of turns.filter((_, at) => at % 11 === 0)) {
      const found = (await store.findLeaf(id))!;
      expect([verifyBundle(found.bundle, trust).statement.predicate.id, found.principal]).toEqual([id, principal]);
    }
    expect(await store.findLeaf("eu-1.\0")).toBeUndefined();
    expect(await store.readUsage({ where: { organization: "acme" } })).toMatchObject({ turns: 150, outputTokens: 300 });
  });

  it("commits all of a batch or none of it", async () => {
    const closed = [first, { ...second, outcome: null as never }];
    await expect(store.changeTurns("o", { ...none, closed })).rejects.toThrow(/not.null/i);
    expect([await kinds(), await counted()]).toEqual([[], 0]);
  });

  it("keeps a turn's first receipt, counts it once, and fails no other turn over it", async () => {
    await store.changeTurns("o", { ...none, closed: [first] });
    expect(await store.changeTurns("o", { ...none, closed: [first] })).toEqual([]);
    expect(await store.changeTurns("o", { ...none, closed: [crashed(first), second, second] })).toEqual([first.id]);
    expect([await kinds(), await counted()]).toEqual([["completed", "completed"], 2]);
  });

  it("holds open turns until they are closed, discarded or their owner is dead", async () => {
    const [third, fourth] = turns.slice(2) as [JournalEntry, JournalEntry];
    await store.changeTurns("dead", { ...none, opened: [first, crashed(first), second, third] });
    await store.changeTurns("living", { ...none, opened: [fourth] });
    await store.changeTurns("dead", { ...none, closed: [second], discarded: [third.id] });
    expect((await store.ownersOfOpenTurns()).sort()).toEqual(["dead", "living"]);
    const ledger = await store.readLedger(new Date(first.atMs).toISOString().slice(0, 10));
    expect(ledger.open.map(({ id }) => id).sort()).toEqual([first.id, fourth.id].sort());
    expect(ledger.spending).toMatchObject([{ today: true, tokens: second.usage.inputTokens + 2 }]);
    expect([await store.closeCrashedTurns("dead"), await store.closeCrashedTurns("dead")]).toEqual([1, 0]);
    expect([await kinds(), await store.ownersOfOpenTurns()]).toEqual([["completed", "crashed"], ["living"]]);
  });

  it("takes an owner for dead only when a steady witness has outlived its lease", async () => {
    const age = (owner: string, renewedMs: number, steadyMs: number) =>
      db
        .updateTable("leases")
        .set({ renewed_at_ms: Date.now() - renewedMs, steady_since_ms: Date.now() - steadyMs })
        .where("owner", "=", owner)
        .execute();
    for (const owner of ["witness", "busy", "idle", "living", "left"]) await store.renewLease(owner);
    await store.endLease("left");
    await store.changeTurns("busy", { ...none, opened: [crashed(first)] });
    for (const owner of ["witness", "busy", "idle"]) await age(owner, 60_000, 90_000);
    await store.renewLease("witness");
    expect(await store.closeLapsedOwners("witness")).toEqual({ closed: [], turns: 0, lost: [] });

    await store.renewLease("living");
    await age("witness", 0, 30_000);
    const sweep = await store.closeLapsedOwners("witness");
    expect([sweep.closed.sort(), sweep.turns, await kinds()]).toEqual([["busy", "idle"], 1, ["crashed"]]);
    await store.renewLease("busy");
    expect(await store.closeLapsedOwners("witness")).toEqual({ closed: [], turns: 0, lost: ["idle"] });
    await store.changeTurns("left", { ...none, opened: [crashed(second)] });
    expect(await store.closeLapsedOwners("witness")).toMatchObject({ closed: ["left"], turns: 1 });
  });

  it("lists leaves by every filter", async () => {
    const ben = await store.principalOf("legal", "ben");
    expect(await store.principalOf("legal", "ben")).toEqual(ben);
    await store.recordAction({ action: "policy.load", name: "policy" });
    await store.changeTurns("o", { ...none, closed: [{ ...first, principal: ben.id, atMs: 2 ** 42 }, second] });
    const positions = async (query: object) =>
      (await store.listLeaves({ limit: 9, ...query })).map((each) => each.position);
    const filters = [
      {},
      { after: 0, limit: 1 },
      { before: 2 },
      { before: 2 ** 40, kind: "policy.load" },
      { model: "small" },
    ];
    expect(await Promise.all(filters.map(positions))).toEqual([[2, 1, 0], [1], [1, 0], [0], [2, 1]]);
    expect(
      await store.listLeaves({ limit: 9, workspace: "legal", user: "ben", fromMs: 2 ** 42, toMs: 2 ** 42 + 1 }),
    ).toMatchObject([{ id: first.id, user: "ben", atMs: 2 ** 42, statement: first.statement }]);
  });

  it("adds, finds, merges and revokes keys", async () => {
    await store.addKey(key("a", { expiresAtMs: 2 ** 42 }), "operator");
    const leased = { issuer: "serial", leasedUntilMs: 5 };
    await store.mergeKeys([key("B", leased), key("c", leased), key("d", { revokedAtMs: 7 })]);
    await store.mergeKeys([key("B", { ...leased, leasedUntilMs: 2 ** 42 }), key("c", { leasedUntilMs: 4 }), key("d")]);
    expect(await store.findKey("hash-a")).toMatchObject({
      key: "a",
      expiresAtMs: 2 ** 42,
      principal: { user: "anna" },
    });
    expect(
      (await store.listKeys()).map(({ id, leasedUntilMs, revokedAtMs }) => [id, leasedUntilMs, revokedAtMs]),
    ).toEqual([
      ["B", 2 ** 42, null],
      ["a", null, null],
      ["c", 5, null],
      ["d", null, 7],
    ]);
    expect([await store.revokeKey("a"), await store.revokeKey("d"), await store.revokeKey("z")]).toEqual([
      true,
      true,
      false,
    ]);
    await store.revokeKeysOf(["serial"]);
    for (const id of "aBcd") expect(await store.findKey(`hash-${id}`)).toBeUndefined();
    expect(await store.listKeys("d")).toEqual([key("d", { revokedAtMs: 7 })]);
    expect(await kinds()).toEqual(["key.create", "key.revoke", "key.revoke"]);
  });

  it("keeps the latest record, and swaps allowances only from what was seen", async () => {
    for (const version of [1, 2 ** 41, 2]) await store.keepRecord({ name: "policy", version, value: `é${version}` });
    expect(await store.readRecords()).toEqual([{ name: "policy", version: 2 ** 41, value: `é${2 ** 41}` }]);
    const rows = [{ cell: "eu-1", allowed: 2 ** 52, revision: 1 }];
    const swap = { counter: "legal", endMs: 2 ** 41, seen: [], rows };
    expect((await Promise.all([store.swapAllowances(swap), store.swapAllowances(swap)])).sort()).toEqual([false, true]);
    expect(await store.readAllowances("legal")).toEqual(rows);
    expect(await store.swapAllowances({ ...swap, seen: rows, rows: [{ ...rows[0]!, revision: 2 }] })).toBe(true);
    expect(await store.readAllowances("legal")).toMatchObject([{ revision: 2 }]);
  });

  it("sums usage as numbers, by any name", async () => {
    const usage = { inputTokens: 2 ** 32, cachedTokens: 1, outputTokens: 2 };
    const closed = ["a", "B", "x\0", "x\ud800"].map((user, at) => ({
      ...{ ...turns[at]!, usage, costMicros: 1_250_001, account: { ...first.account, user } },
      atMs: Date.parse(at === 0 ? "2030-05-01" : "2030-05-02"),
    }));
    await store.changeTurns("o", { ...none, closed });
    const report = await store.readUsage({ where: {}, by: "user" });
    expect(report).toMatchObject({ inputTokens: 2 ** 34, cachedTokens: 4, outputTokens: 8, cost: 5.000004, turns: 4 });
    expect(report.groups!.map(({ name }) => name[0])).toEqual(["x", "B", "a"]);
    expect(await store.readUsage({ where: { user: "a" }, from: "2030-05-02", to: "2030-05-09" })).toMatchObject({
      cost: 0,
    });
    const spending = await store.readSpending("2030-05-02");
    expect(spending.filter(({ today }) => !today)).toMatchObject([
      { user: "a", tokens: 2 ** 32 + 2, costMicros: 1_250_001 },
    ]);
    expect(spending).toHaveLength(3);
  });

  it("belongs to one cell and key, and to no newer version", async () => {
    await expect(open(dialect, { cell: "us-1" })).rejects.toThrow("holds the log cloister/eu-1");
    await expect(open(dialect, { signer: newKey() })).rejects.toThrow("another key");
    await sql`insert into kysely_migration values ('999-later', '2100-01-01')`.execute(db);
    await expect(open(dialect)).rejects.toThrow("a newer Cloister");
  });

  it("settles the commits that landed though they were reported failed", async () => {
    let lose = false;
    const changeTurns: Store["changeTurns"] = async (...args) => {
      const overtaken = await store.changeTurns(...args);
      if (lose) throw new Error("lost");
      return overtaken;
    };
    const [journal, running] = [new GroupJournal({ changeTurns }, "o", () => {}), turns[2]!];
    await Promise.all([journal.open(crashed(first)), journal.open(crashed(running))]);
    lose = true;
    const failed = await Promise.allSettled([journal.close(first), journal.open(second), journal.open(running)]);
    expect(failed.map(({ status }) => status)).toEqual(["rejected", "rejected", "rejected"]);
    journal.closeLater(crashed(first));
    lose = false;
    expect(await journal.writable()).toBe(true);
    await journal.flushed();
    const { open } = await store.readLedger("2030-01-01");
    expect([await kinds(), await counted(), open.map(({ id }) => id)]).toEqual([["completed"], 1, [running.id]]);
  });
});

describe("PostgreSQL", () => {
  it("lets one of several replicas that start at once with different keys have the log", async () => {
    const started = await Promise.allSettled([1, 2, 3, 4].map(() => open("postgres", { signer: newKey() })));
    const reasons = started.flatMap((each) => (each.status === "rejected" ? [each.reason.message] : []));
    expect(reasons).toEqual(Array(3).fill("its log was signed with another key"));
  });

  it("commits synchronously whatever it is told, and keeps a stricter setting", async () => {
    for (const [asked, set] of Object.entries({ off: "on", remote_apply: "remote_apply" })) {
      const { db } = await open("postgres", { url: urlOf(postgres.port, `-c synchronous_commit=${asked}`) });
      expect((await sql`show synchronous_commit`.execute(db)).rows).toEqual([{ synchronous_commit: set }]);
    }
  });

  it("fails only the turns that another replica closed as crashed", async () => {
    const { store } = await open("postgres");
    const journal = new GroupJournal(store, "o", () => {});
    await Promise.all([journal.open(crashed(first)), journal.open(crashed(second))]);
    await store.closeCrashedTurns("o");
    const ends = await Promise.allSettled([
      journal.close(first),
      journal.open(crashed(second)),
      journal.close(turns[2]!),
    ]);
    const overtaken = { reason: { message: expect.stringContaining("recorded the turn as crashed") } };
    expect(ends).toMatchObject([overtaken, overtaken, { status: "fulfilled" }]);
    expect([await store.ownersOfOpenTurns(), await journal.writable()]).toEqual([[], true]);
  });

  it("tells every replica of one that was lost with no open turn", async () => {
    const { db, store } = await open("postgres");
    const replicas = [0, 1].map(() => new LeaseHolder(store, pino({ enabled: false })));
    const told: number[] = [];
    for (const [at, replica] of replicas.entries()) {
      await replica.start();
      replica.onLost(() => told.push(at));
    }
    await db.updateTable("leases").set({ steady_since_ms: 0 }).execute();
    await db
      .insertInto("leases")
      .values({ owner: "dead", renewed_at_ms: 0, steady_since_ms: 0, lost_at_ms: null })
      .execute();
    await eventually(() => told.length >= 2);
    await Promise.all(replicas.map((replica) => replica.close()));
    expect(told.sort()).toEqual([0, 1]);
    expect(await db.selectFrom("leases").select("owner").execute()).toEqual([{ owner: "dead" }]);
  });

  it("counts a turn once when its connection dies during the commit", async () => {
    let cut = false;
    const proxy = createServer((near) => {
      const far = connect(postgres.port, "127.0.0.1").on("error", () => {});
      near.on("error", () => {}).pipe(far);
      far.on("data", (bytes) =>
        cut && bytes.includes("COMMIT") ? near.destroy() && far.destroy() : near.write(bytes),
      );
      far.on("end", () => near.end());
    }).listen(0, "127.0.0.1");
    await once(proxy, "listening");
    const { store } = await open("postgres", { url: urlOf((proxy.address() as AddressInfo).port) });
    cut = true;
    await expect(store.changeTurns("o", { ...none, closed: [first] })).rejects.toThrow("cannot be reached");
    cut = false;
    expect(await store.changeTurns("o", { ...none, closed: [crashed(first), second] })).toEqual([first.id]);
    expect(await store.readUsage({ where: {} })).toMatchObject({ turns: 2 });
    proxy.close();
  });

  it("frees the log's head from a replica that froze while it held it", async () => {
    const { store } = await open("postgres");
    const { db } = await open("postgres", { patience: { ...usual, idleMs: 300 } });
    const frozen = new Log("eu-1", logKey).commit(db, async () => {
      await store.changeTurns("o", { ...none, closed: [first] });
      return [];
    });
    await expect(frozen).rejects.toThrow("PostgreSQL");
    expect(await store.findLeaf(first.id)).toBeDefined();
  });

  it("gives up on a frozen server, and goes on when it thaws", async () => {
    const patience = { ...usual };
    const { store } = await open("postgres", { patience });
    await postgres.kill("SIGSTOP");
    patience.silenceMs = 200;
    await expect(
      store.changeTurns("o", { ...none, closed: [first] }).finally(() => postgres.kill("SIGCONT")),
    ).rejects.toThrow("does not answer");
    patience.silenceMs = usual.silenceMs;
    expect(await store.changeTurns("o", { ...none, closed: [first] })).toEqual([]);
  });
});
