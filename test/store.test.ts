import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { sql } from "kysely";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import type { VerificationBundle } from "../cells/proof/bundle.ts";
import { ProofError } from "../cells/proof/proof-error.ts";
import { verifyBundle } from "../cells/proof/verify.ts";
import type { JournalEntry } from "../cells/turn/ports.ts";
import { policyEvidence } from "../services/proof/policy-evidence.ts";
import { GroupJournal } from "../services/store/journal.ts";
import { becomeOwner, recoverCrashedTurns } from "../services/store/locks.ts";
import { Log } from "../services/store/log.ts";
import { sqlStore } from "../services/store/sql-store.ts";
import { openSqlite } from "../services/store/sqlite.ts";
import { openStore, type Store } from "../services/store/store.ts";
import { ask, hello, localEntry, memoryCell, scriptedModel } from "./support/scripted.ts";

type Table = { name: string; sql: string };

const firstSchema = new URL("vectors/store-001.sql", import.meta.url);
const logKey = generateKeyPairSync("ed25519").privateKey;
let folder: string;
let store: Store;

const open = (overrides: object = {}) =>
  openStore({ file: join(folder, "cloister.db"), cell: "eu-1", logKey, ...overrides });
const trust = async () => ({ logKeys: [await store.verifierKey()] });
const bundleOf = async (id: string) => (await store.findLeaf(id))!.bundle;
const closing = (closed: JournalEntry[]) => ({ opened: [], closed, discarded: [] });

async function entries(count: number) {
  const { cell, journal } = memoryCell([localEntry("small", scriptedModel(hello))]);
  await store.keepEvidence(policyEvidence(cell.policy()));
  await Promise.all(Array.from({ length: count }, () => ask(cell, "Hi")));
  return journal.closed;
}

beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), "cloister-"));
  store = await open();
});

afterEach(async () => {
  await store.close();
  await rm(folder, { recursive: true });
});

describe("the log", () => {
  it("names a full disk as the cause", async () => {
    const db = await openSqlite(join(folder, "small.db"));
    const log = new Log("eu-1", logKey);
    await log.claim(db);
    await sql`pragma max_page_count = 1`.execute(db);
    await expect(sqlStore(db, log).changeTurns("o", closing(await entries(9)))).rejects.toThrow("disk is full");
    await db.destroy();
  });

  it("opens a file that the first release wrote, with its keys and receipts", async () => {
    const [entry, later] = (await entries(2)) as [JournalEntry, JournalEntry];
    const key = { id: "k", hash: "h", user: "anna", workspace: "legal", agent: null, role: null };
    await store.addKey({ ...key, createdAtMs: 1, expiresAtMs: null });
    await store.changeTurns(
      "o",
      closing([{ ...entry, statement: entry.statement.replace(/"policyRoot":"\w+",/, "") }]),
    );
    const old = new Sqlite(join(folder, "old.db")).exec(readFileSync(firstSchema, "utf8"));
    const tablesOf = (schema: string) =>
      old.prepare(`select name, sql from ${schema}.sqlite_master where type = 'table'`).all() as Table[];
    old.prepare("attach ? as new").run(join(folder, "cloister.db"));
    for (const { name, sql } of tablesOf("main")) {
      // A later migration may only add columns to these.
      expect(tablesOf("new").find((table) => table.name === name)!.sql).toContain(sql.slice(0, -1));
      const columns = (old.pragma(`main.table_info(${name})`) as Table[]).map((column) => `"${column.name}"`);
      old.exec(`insert into main.${name} select ${columns} from new.${name}`);
    }
    old.exec("delete from main.kysely_migration where name > '001-cell'").close();

    await store.close();
    store = await open({ file: join(folder, "old.db") });
    await store.changeTurns("o", closing([later]));
    expect(await store.findKey("h")).toMatchObject({ key: "k", role: null, principal: { user: "anna" } });
    expect(verifyBundle(await bundleOf(entry.id), await trust()).index).toBe(1);
  });

  it("closes the open turns of dead processes only", async () => {
    const [living, dead] = [becomeOwner(folder.concat("/locks")), becomeOwner(folder.concat("/locks"))];
    const [first, second] = (await entries(2)) as [JournalEntry, JournalEntry];
    await store.changeTurns(living.id, { ...closing([]), opened: [first] });
    await store.changeTurns(dead.id, { ...closing([]), opened: [second] });
    dead.close();
    expect(await recoverCrashedTurns(store, folder.concat("/locks"))).toBe(1);
    expect([await store.findLeaf(first.id), await store.findLeaf(second.id)].map(Boolean)).toEqual([false, true]);
    living.close();
  });
});

describe("the journal", () => {
  it("shares one commit among turns, and writes what it owes once it can", async () => {
    const [owed, ...rest] = await entries(20);
    let commits = 0;
    let full = false;
    const changeTurns: Store["changeTurns"] = (...args) =>
      full ? Promise.reject(new Error("full")) : store.changeTurns(...args).finally(() => commits++);
    const journal = new GroupJournal({ changeTurns }, "o", () => {});
    await Promise.all(rest.map((entry) => journal.close(entry)));
    expect(commits).toBe(1);

    full = true;
    await expect(journal.close(owed!)).rejects.toThrow("cannot write its log (full)");
    journal.closeLater(owed!);
    expect(await journal.writable()).toBe(false);
    full = false;
    expect(await journal.writable()).toBe(true);
    expect(await store.findLeaf(owed!.id)).toBeDefined();
    await journal.flushed();
  });
});

describe("a bundle", () => {
  async function signed(change: (statement: string) => string = (statement) => statement): Promise<VerificationBundle> {
    const [entry, ...rest] = await entries(5);
    await store.changeTurns("o", closing([...rest, { ...entry!, statement: change(entry!.statement) }].reverse()));
    return bundleOf(entry!.id);
  }

  it("fails with any one byte changed", async () => {
    const [bytes, keys] = [Buffer.from(JSON.stringify(await signed())), await trust()];
    const check = (text: Buffer) => verifyBundle(JSON.parse(text.toString()), keys);
    check(bytes);
    for (let at = 0; at < bytes.length; at++) {
      const changed = Buffer.from(bytes);
      changed[at]! ^= at % 2 ? 1 : 32;
      expect(() => check(changed), `byte ${at}`).toThrow();
    }
  });

  it("fails against another cell's key", async () => {
    const other = await open({ file: join(folder, "other.db"), logKey: generateKeyPairSync("ed25519").privateKey });
    const keys = { logKeys: [await other.verifierKey()] };
    await other.close();
    const bundle = await signed();
    expect(() => verifyBundle(bundle, keys)).toThrow("not signed by a trusted key");
  });

  it.each([
    ['"region":"eu/de"', '"region":"us"', "does not follow from its facts"],
    ['"attempts":[{"model":"small"', '"attempts":[{"model":"other"', "did not permit"],
    ['"source":"floor","label":"internal"', '"source":"floor","label":"secret"', "lower label"],
    ['"result":"answered"', '"result":"started"', "no permitted model answered"],
    ['"cell":"eu-1"', '"cell":"us-1"', "another cell"],
  ])("fails, though validly signed, with %s made %s", async (from, to, message) => {
    const [bundle, keys] = [await signed((statement) => statement.replace(from, to)), await trust()];
    expect(() => verifyBundle(bundle, keys)).toThrow(ProofError);
    expect(() => verifyBundle(bundle, keys)).toThrow(message);
  });
});
