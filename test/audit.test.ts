import { spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { appendFile, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "kysely";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { readNote } from "../cells/proof/note.ts";
import type { JournalEntry } from "../cells/turn/ports.ts";
import type { Filter } from "../services/audit/event.ts";
import type { Kept } from "../services/audit/examination.ts";
import { Exporter, latestEvidence } from "../services/audit/export.ts";
import { reportOf } from "../services/audit/report.ts";
import { verifyExport } from "../services/audit/verify-export.ts";
import { verifyStore } from "../services/audit/verify-store.ts";
import { findingInWords } from "../services/audit/words.ts";
import { loadConfig } from "../services/config/load.ts";
import { Log } from "../services/store/log.ts";
import { openCellStore } from "../services/store/open-store.ts";
import { openPostgres } from "../services/store/postgres.ts";
import { sqlStore } from "../services/store/sql-store.ts";
import { openSqlite } from "../services/store/sqlite.ts";
import { openStore, type Store } from "../services/store/store.ts";
import type { Database } from "../services/store/tables.ts";
import { cliPath, cloister, eventually, type TestCell, writeCell } from "./support/cell.ts";
import { fillLog, firstMs, sampleTurns } from "./support/filled-log.ts";
import { type Server, startPostgres } from "./support/servers.ts";

const logKey = generateKeyPairSync("ed25519").privateKey;
const trust = { logKeys: [new Log("eu-1", logKey).verifierKey] };
const sample = (store: Store) => sampleTurns(store, ["legal", "sales"], ["anna", "ben"]);
const parsed = (text: string) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

let cell: TestCell;
let postgres: Server;
beforeAll(async () => {
  [cell, postgres] = await Promise.all([writeCell(), startPostgres()]);
});
afterAll(() => Promise.all([cell.stop(), postgres.stop()]));

async function exported(store: Store, filter: Filter = {}, after = -1) {
  const lines: Record<string, unknown>[] = [];
  for await (const page of new Exporter(store, filter).pages(after))
    lines.push(...JSON.parse(JSON.stringify(page.lines)));
  return lines;
}

function verifyLines(lines: object[], kept: Kept[] = []) {
  async function* pages() {
    yield lines.map((line, at) => ({ number: at + 1, text: JSON.stringify(line) }));
  }
  return verifyExport(pages(), false, { trust, filter: {}, kept });
}

describe.each(["sqlite", "postgres"])("a log on %s", (dialect) => {
  let store: Store;
  let db: Database;
  const place = () =>
    dialect === "sqlite" ? { file: join(cell.folder, "own.db") } : { postgres: { url: postgres.url, variable: "URL" } };
  const verify = (filter: Filter = {}) => verifyStore(store, place(), { trust, filter, kept: [] });
  beforeAll(async () => {
    const where = place();
    store = await openStore({ ...where, cell: "eu-1", logKey });
    db = await (where.file ? openSqlite(where.file) : openPostgres({ url: postgres.url, variable: "URL" }));
    await fillLog(store, await sample(store), 1100);
    await store.recordAction({ action: "policy.load", name: "policy" });
  });
  afterAll(() => Promise.all([store.close(), db.destroy()]));

  it("lists, exports and counts the same leaves under a filter", async () => {
    const filter = {
      workspace: "legal",
      user: "anna",
      model: "small",
      kind: "completed",
      fromMs: firstMs + 900_000,
      toMs: firstMs + 1_050_000,
    };
    const wanted = (await store.listLeaves({ after: -1, limit: 2000 }))
      .filter(({ position }) => position >= 900 && position < 1050)
      .filter(
        ({ workspace, user, model, kind }) => [workspace, user, model, kind].join() === "legal,anna,small,completed",
      );
    expect(wanted.length).toBeGreaterThan(5);
    expect(await store.listLeaves({ ...filter, limit: 2000 })).toEqual(wanted.toReversed());
    expect(await verify(filter)).toMatchObject({ verified: true, leaves: 1101, tally: { turns: wanted.length } });
    expect(await verifyLines(await exported(store, filter))).toMatchObject({
      verified: true,
      scope: "lines",
      leaves: wanted.length,
    });
    expect(await store.listLeaves({ toMs: firstMs, limit: 5 })).toEqual([]);
    expect(await store.listLeaves({ kind: "policy.load", limit: 5 })).toMatchObject([{ position: 1100 }]);
  });

  it("names each doctored column, and changed or missing leaves", async () => {
    const [mine] = await store.listLeaves({ workspace: "legal", kind: "completed", after: 20, limit: 1 });
    const [other] = await store.listLeaves({ workspace: "sales", limit: 1 });
    const answered = (await store.listLeaves({ kind: "completed", after: 50, limit: 1 }))[0]!.position;
    const changes = [
      sql`update leaves set at_ms = 0 where position = 1`,
      sql`update leaves set kind = 'crashed' where position = 2`,
      sql`update leaves set id = 'other' where position = 3`,
      sql`update leaves set principal = ${other!.principal} where position = ${mine!.position}`,
      sql`update leaves set model = null where position = ${answered}`,
      sql`update leaves set statement = statement || ' ' where position = 600`,
      sql`delete from leaves where position = 1050`,
    ];
    for (const change of changes) await change.execute(db);
    expect(findingInWords(await verify())).toEqual([
      "Leaf 1: Its listed atMs differs from its statement.",
      "Leaf 2: Its listed kind differs from its statement.",
      "Leaf 3: Its listed id differs from its statement.",
      `Leaf ${mine!.position}: Its listed principal differs from its statement.`,
      `Leaf ${answered}: Its listed model differs from its statement.`,
      "Leaf 600: Its statement was changed after it was logged.",
      "Leaf 592: It, a leaf up to 607, or the stored hash over them was changed.",
      "Leaf 1050: It is missing.",
    ]);
  });
});

describe("an export", () => {
  let made = 0;
  async function logOf(count: number, change = (entry: JournalEntry) => entry) {
    const [db, log] = [await openSqlite(join(cell.folder, `${made++}.db`)), new Log("eu-1", logKey)];
    await log.claim(db);
    const store = sqlStore(db, log);
    await fillLog(store, (await sample(store)).map(change), count);
    return store;
  }
  const keptOf = async (store: Store) => ({ name: "kept", ...readNote((await latestEvidence(store)).checkpoint) });
  const reasons = async (lines: object[], kept?: Kept[]) => findingInWords(await verifyLines(lines, kept)).join("\n");

  it("fails when a line is changed, dropped or cut off, and verifies from the middle", async () => {
    const store = await logOf(40);
    const [whole, some] = [await exported(store), await exported(store, { user: "ben" })];
    const respelt = (lines: typeof whole) => lines.with(5, { ...lines[5], statement: `${lines[5]!.statement} ` });
    const [tail, ...failures] = await Promise.all([
      verifyLines(await exported(store, {}, 20), [await keptOf(store)]),
      ...[
        whole.with(5, { ...whole[5], label: "public" }),
        respelt(whole),
        whole.toSpliced(5, 1),
        whole.slice(0, -2),
        respelt(some),
      ].map((lines) => reasons(lines)),
    ]);
    expect(tail).toMatchObject({ verified: true, scope: "tail", from: 21, leaves: 19 });
    expect(failures).toEqual([
      "Leaf 3, line 6: Its listed label differs from its statement.",
      "The first 40 leaves do not add up to the root of their signed checkpoint.",
      "Leaf 3: It is missing.",
      "The signed checkpoint covers 40 leaves, and those from 38 on are missing.",
      expect.stringContaining("line 6: It is not in the signed log"),
    ]);
  });

  it("of a log that was signed again fails against a kept checkpoint", async () => {
    const [kept, shorter, longer] = [await keptOf(await logOf(30)), await logOf(20), await logOf(35)];
    expect(await reasons(await exported(shorter), [kept])).toBe(
      "The log's tail was removed: kept covers 30 leaves, and there are 20.",
    );
    expect(await reasons(await exported(longer), [kept])).toBe(
      "The log was rewritten: its first 30 leaves are not those that kept covers.",
    );
  });

  it("fails on a validly signed decision that does not follow from its facts", async () => {
    const store = await logOf(28, (entry) => ({
      ...entry,
      statement: entry.statement.replace('"label":"internal","cell"', '"label":"secret","cell"'),
    }));
    expect(await reasons(await exported(store))).toContain(
      "Leaf 0, line 3: The route decision does not follow from its facts.",
    );
  });

  it("is reported with all text escaped", async () => {
    const store = await logOf(28);
    await store.recordAction({ action: "witness.alarm", name: '<script src="x">' });
    const page = reportOf(await verifyLines(await exported(store)), { user: "<img>" }, firstMs);
    expect(page).toContain("witness.alarm &#60;script src=&#34;x&#34;&#62;");
    expect(page).toMatch(/<h2>Verified<.*<td>relay</s);
    expect(page).not.toMatch(/<script|<img|https?:/);
  });
});

it("follows a log, goes on after a kill without a gap or a repeat, and verifies offline", async () => {
  const store = await openCellStore(await loadConfig(cell.config));
  const [samples, output, cursor, trustFile] = [
    await sample(store),
    ...["log.jsonl", "cursor", "trust.json"].map((name) => join(cell.folder, name)),
  ] as [JournalEntry[], string, string, string];
  const command = ["audit", "export", "--cursor", cursor, "--output", output];
  await fillLog(store, samples, 10);
  const child = spawn(process.execPath, [cliPath, ...command, "--follow", "--config", cell.config]);
  const reached = (after: number) =>
    eventually(async () => (await readFile(cursor, "utf8").catch(() => "")).includes(`"after":${after},`));
  try {
    await reached(9);
    await fillLog(store, samples, 10, 10);
    await reached(19);
  } finally {
    child.kill("SIGKILL");
    await once(child, "exit");
  }
  await appendFile(output, '{"type":"cloister.tu');
  await fillLog(store, samples, 10, 20);
  await writeFile(trustFile, JSON.stringify({ logKeys: [await store.verifierKey()] }));
  await store.close();
  expect(await cell.run(command)).toMatchObject({ status: 0 });
  const text = await readFile(output, "utf8");
  expect(parsed(text).flatMap(({ position }) => position ?? [])).toEqual([...Array(30).keys()]);

  const [offline, cut, refiltered, listed] = await Promise.all([
    cloister(["audit", "verify", "-", "--trust", trustFile, "--json"], {
      input: `\ufeff${text.replaceAll("\n", "\r\n\r\n")}`,
    }),
    cloister(["audit", "verify", "-", "--trust", trustFile], { input: text.slice(0, -50) }),
    cell.run([...command, "--user", "ben"]),
    cell.run(["audit", "list", "--from", "2026-03-01T00:00:28Z", "--json"]),
  ]);
  expect(JSON.parse(offline.stdout)).toMatchObject({ verified: true, scope: "whole", turns: 30 });
  expect(cut).toMatchObject({ status: 1, stderr: expect.stringContaining("The line is not JSON") });
  expect(refiltered).toMatchObject({ status: 2, stderr: expect.stringContaining("another cell, filter or output") });
  expect(JSON.parse(listed.stdout)).toMatchObject({ events: [{ position: 29 }, { position: 28 }], more: false });
});
