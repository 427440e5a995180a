import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { cp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { type Kysely, sql } from "kysely";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { verify } from "../cells/proof/library.ts";
import { readNote } from "../cells/proof/note.ts";
import { stateOf } from "../cells/proof/observe.ts";
import { openEnded } from "../cells/proof/succession.ts";
import { newState } from "../cells/session/state.ts";
import { verifyStore } from "../services/audit/verify-store.ts";
import { findingInWords } from "../services/audit/words.ts";
import { backUp, placeOf } from "../services/backup/back-up.ts";
import { restore, type Wishes } from "../services/backup/restore.ts";
import { connect } from "../services/backup/snapshot.ts";
import { openSink } from "../services/cli/audit/sink.ts";
import { linesOfBackup } from "../services/cli/backup/restore.ts";
import { loadConfig } from "../services/config/load.ts";
import { createWhole } from "../services/config/whole-file.ts";
import { idOfKey } from "../services/keys/api-keys.ts";
import { rotateLogKey } from "../services/keys/rotation.ts";
import { loadLogKey } from "../services/keys/signing-keys.ts";
import { Log } from "../services/store/log.ts";
import { migrate, migrations } from "../services/store/migrations.ts";
import { openPostgres } from "../services/store/postgres.ts";
import { sqlStore } from "../services/store/sql-store.ts";
import { openSqlite } from "../services/store/sqlite.ts";
import type { Store } from "../services/store/store.ts";
import { Collector } from "../services/witness/collector.ts";
import { resetAlarm, Witness } from "../services/witness/witness.ts";
import { calling, partsOf, people, playedBy, stepping } from "./support/assistant.ts";
import { type CellSetup, cliPath, eventually, legal, type TestCell, writeCell } from "./support/cell.ts";
import { settled, start } from "./support/council.ts";
import { emptyFabric, inside } from "./support/fabric.ts";
import { type FakeVendor, type Json, startFakeVendor } from "./support/fake-vendor.ts";
import { mcpServer } from "./support/mcp.ts";
import { type Server, startPostgres, startRedis } from "./support/servers.ts";

const dialects = ["sqlite", "postgres"] as const;
type Dialect = (typeof dialects)[number];

let [postgres, redis, vendor] = [] as unknown as [Server, Server, FakeVendor];
let count = 0;

beforeAll(async () => {
  [postgres, redis, vendor] = await Promise.all([startPostgres(), startRedis(), startFakeVendor()]);
  process.env.BACKUP_REDIS = redis.url;
});
afterAll(() => Promise.all([postgres.stop(), redis.stop(), vendor.close()]));

async function cellOn(dialect: Dialect, { cell, ...setup }: CellSetup = {}) {
  const name = `backup_${++count}`;
  if (dialect === "postgres") {
    const admin = connect({ url: postgres.url, variable: "" });
    await sql`create schema ${sql.id(name)}`.execute(admin).finally(() => admin.destroy());
    process.env[name] = `${postgres.url}?options=-c%20search_path%3D${name}`;
  }
  const store = dialect === "postgres" && { store: { postgresEnv: name, redisEnv: "BACKUP_REDIS" } };
  const made = await writeCell({ ...setup, cell: { ...cell, ...store } });
  onTestFinished(() => made.stop());
  return made;
}

async function storeOf(cell: TestCell) {
  const config = await loadConfig(cell.config);
  const [place, log] = [placeOf(config), new Log(config.cell.id, await loadLogKey(config))];
  const db = await ("file" in place ? openSqlite(place.file) : openPostgres(place));
  await log.claim(db);
  return { db, store: sqlStore(db, log, "file" in place ? "sqlite" : "postgres") };
}

async function withStore<Result>(cell: TestCell, use: (store: Store) => Promise<Result>) {
  const { store } = await storeOf(cell);
  return use(store).finally(() => store.close());
}

/** Appends leaves, and returns the last one's bundle. */
const append = (cell: TestCell, leaves = 1) =>
  withStore(cell, async (store) => {
    for (let at = 0; at < leaves; at++) await store.recordAction({ action: "cell.drain", name: "cell" });
    return (await store.findLeaf((await store.listLeaves({ limit: 1 }))[0]!.id))!.bundle;
  });

const rotate = (cell: TestCell) =>
  inside(cell, async ({ get }) => rotateLogKey(await loadConfig(cell.config), await get("store")));

async function trustOf(cell: TestCell) {
  const { current, retired } = await withStore(cell, (store) => store.logKeys());
  return { logKeys: [current, ...retired.map(({ from }) => from)], retired };
}

async function backupOf(cell: TestCell, keys = true) {
  const file = join(cell.folder, `${++count}.backup`);
  await backUp(await loadConfig(cell.config), keys, async (bytes) => void (await createWhole(file, bytes)));
  return file;
}

const restoreInto = async (cell: TestCell, file: string, wishes: Partial<Wishes> = {}) =>
  restore(await loadConfig(cell.config), linesOfBackup(file), { otherLog: false, async confirm() {}, ...wishes });

function storyOf(bundle: unknown, trust: unknown) {
  const verdict = verify(bundle, trust);
  if (!verdict.verified) throw new Error(verdict.reason);
  return verdict.story.join("\n");
}

async function audit(cell: TestCell, ...checkpoints: string[]) {
  const [place, trust] = [placeOf(await loadConfig(cell.config)), await trustOf(cell)];
  const kept = checkpoints.map((text) => ({ ...readNote(text), name: "kept" }));
  const finding = await withStore(cell, (store) =>
    verifyStore(store, "file" in place ? place : { postgres: place }, { trust, filter: {}, kept }),
  );
  return { ...finding, words: findingInWords(finding).join("\n") };
}

it.each(dialects)("restores a backup that was taken under load on %s, and its log verifies", async (dialect) => {
  const job = mcpServer("job", [{ name: "send" }]);
  onTestFinished(job.close);
  const cell = await cellOn(dialect, {
    cell: { ...playedBy(vendor), toolServers: [job.entry], http: { drainSeconds: 0 } },
    policy: { workspaces: [{ ...legal, tools: [{ name: "job.send", effect: "send", ask: "always" }] }] },
  });
  const { anna, ben, "anna@legal": leaked } = await people(cell, "anna", "ben", "anna@legal");
  await cell.start();
  const hanging = new AbortController();
  vendor.requests.length = 0;
  vendor.reply = (request) => {
    if (request.raw.includes("Hang")) return { text: "Thinking", hangAfter: 1 };
    return request.raw.includes("Send it") ? stepping(calling("job.send"))(request) : { text: "Hello" };
  };
  const chat = (content: string, stream = false) =>
    anna.fetch(
      "POST",
      "/v1/chat/completions",
      { model: "small", stream, messages: [{ role: "user", content }] },
      {},
      hanging.signal,
    );
  await anna.upload("plan.txt", "The aardvark is shipped in March.");
  await (await ben.session()).say("Ben's own words");
  const run = await anna.session("agent");
  await run.say("Send it");
  // A response that nobody reads is collected, which hangs up.
  void (await chat("Hang", true)).text().catch(() => {});
  const council = await start(
    anna,
    { roles: { lead: { members: "small" } }, steps: [{ id: "a", roles: "lead" }] },
    { task: "Hang" },
  );
  await eventually(() => vendor.requests.filter(({ raw }) => raw.includes("Hang")).length >= 2);

  let loading = true;
  const answered: string[] = [];
  const turn = async () => {
    const response = await chat("Hi");
    await response.text();
    // A starved machine may make PostgreSQL time a turn out, which is not what this is about.
    return response.ok ? [response.headers.get("x-cloister-receipt")!] : [];
  };
  const load = Array.from({ length: 4 }, async () => {
    while (loading) answered.push(...(await turn()));
  });
  await eventually(() => answered.length >= 8);
  const before = [...answered];
  const file = await backupOf(cell).finally(() => (loading = false));
  await Promise.all(load);

  expect((await run.decide({ approve: true })).status).toBe("completed");
  const late = await anna.call("GET", `/v1/receipts/${await eventually(async () => (await turn())[0])}`);
  await withStore(cell, async (store) => {
    await store.revokeKey(idOfKey(leaked.key));
    await store.shutOut({ user: "ben" });
    await store.erase({ user: "ben" });
  });
  await expect(restoreInto(cell, file)).rejects.toThrow("running");
  hanging.abort();
  await cell.signal("SIGKILL");
  if (dialect === "postgres") {
    const db = connect(placeOf(await loadConfig(cell.config)));
    await db
      .updateTable("leases")
      .set({ renewed_at_ms: 2 ** 50 })
      .execute();
    await expect(restoreInto(cell, file)).rejects.toThrow("Replicas of the cell are running");
    await db
      .deleteFrom("leases")
      .execute()
      .finally(() => db.destroy());
  }

  const restored = await restoreInto(cell, file);
  expect(restored).toMatchObject({
    epoch: 2,
    stoppedRuns: 2,
    voidedDecisions: 1,
    carried: { revokedKeys: 2, erasedPeople: 1 },
  });
  expect(restored.closedTurns).toBeGreaterThanOrEqual(2);
  expect(gunzipSync(readFileSync(file)).includes("Ben's own words")).toBe(true);
  expect(gunzipSync(readFileSync(await backupOf(cell))).includes("Ben's own words")).toBe(false);

  await cell.start();
  const trust = await cell.json("/v1/trust");
  expect(storyOf(late, trust)).toContain("restored from a backup");
  expect(storyOf(await anna.call("GET", `/v1/receipts/${before.at(-1)}`), trust)).not.toContain("restored");
  expect(await withStore(cell, (store) => store.recordedAmong(before))).toEqual(before);
  expect((await leaked.call("GET", "/v1/models")).code).toBe("unauthenticated");
  const stopped = await run.settled();
  expect(partsOf(stopped, "notice")[0].message).toContain("restored from a backup");
  const { decision } = partsOf(stopped, "approval")[0];
  expect((await anna.call("POST", `/v1/decisions/${decision}`, { approve: true })).code).toBeDefined();
  expect(await settled(anna, council)).toMatchObject({ status: "failed" });
  vendor.reply = () => ({ text: "In March." });
  await run.say("When is the aardvark shipped?");
  expect(vendor.requests.at(-1)?.raw).toContain("is shipped in March");
  expect(job.calls()).toHaveLength(1);

  const finding = await audit(cell);
  expect([finding.verified, finding.tally.by.action.get("log.restore")]).toEqual([true, 1]);
  expect(finding.words).toContain("Epoch 2 began");
  expect((await audit(cell, late.checkpoint)).words).toContain("The log says that it was restored");
});

it("goes through pipes from SQLite to PostgreSQL and back, and asks before it replaces a store", async () => {
  const [first, second, third] = [await cellOn("sqlite"), await cellOn("postgres"), await cellOn("sqlite")];
  const early = await append(first, 20);
  const run = (cell: TestCell, args: string[], input?: Buffer) =>
    execFileSync(process.execPath, [cliPath, ...args, "--config", cell.config], {
      ...(input && { input }),
      stdio: "pipe",
    });
  const bytes = run(first, ["backup", "-"]);
  const lost = await append(first, 5);
  const { remarks, epoch } = JSON.parse(String(run(second, ["restore", "-", "--json"], bytes)));
  expect([epoch, remarks.join()]).toEqual([2, expect.stringContaining("erase them again")]);

  const file = join(second.folder, "cell.backup");
  expect((await second.run(["backup", file])).stderr).toContain("private keys");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await restoreInto(third, file)).toMatchObject({ epoch: 3, carried: null, kept: null });
  const trust = await trustOf(third);
  expect(trust.retired.map(({ size }) => size)).toEqual([openEnded, openEnded]);
  expect(storyOf(early, trust)).not.toContain("restored");
  expect(storyOf(lost, trust)).toContain("restored from a backup of 20 leaves");
  expect((await audit(third, early.checkpoint)).verified).toBe(true);
  expect(await third.run(["restore", file])).toMatchObject({ status: 2, stderr: expect.stringContaining("--yes") });
  expect(await trustOf(third)).toEqual(trust);
});

it("refuses a backup that is cut short, altered, another cell's or a newer version's, and changes nothing", async () => {
  const [cell, namesake, other] = [
    await cellOn("sqlite"),
    await cellOn("sqlite"),
    await cellOn("sqlite", { cell: { cell: { id: "eu-2" } } }),
  ];
  for (const each of [cell, namesake, other]) await append(each, 3);
  const bytes = readFileSync(await backupOf(cell));
  const text = String(gunzipSync(bytes));
  const state = () =>
    ["cloister.db", "keys/log.pem"].map((name) => readFileSync(join(cell.folder, "data", name), "hex"));
  const before = state();
  const cases: [Buffer, string][] = [
    [Buffer.alloc(0), "cut short"],
    [bytes.subarray(0, -9), "cut short"],
    [gzipSync(text.replace(/[^\n]+\n$/, "")), "cut short"],
    [gzipSync(`${text}[]\n`), "after its end"],
    [Buffer.from(text), "no backup"],
    [gzipSync("{}\n"), "not a backup"],
    [gzipSync(text.replace("cell.drain", "key.create")), "changed after it was signed"],
    [gzipSync(text.replace(/"signature":"..../, '"signature":"AAAA')), "changed after it was signed"],
    [gzipSync(text.replace('"001-cell"', '"999-later"')), "A newer Cloister"],
    [gzipSync(text.replace("backup:v1", "backup:v2")), "A newer Cloister"],
    [readFileSync(await backupOf(other)), "backup of eu-2"],
    [readFileSync(await backupOf(namesake)), "--other-log"],
    [readFileSync(await backupOf(namesake, false)), "Put its log.pem in the folder"],
  ];
  const file = join(cell.folder, "bad.backup");
  for (const [bad, reason] of cases) {
    await writeFile(file, bad);
    await expect(restoreInto(cell, file)).rejects.toThrow(reason);
  }
  expect(state()).toEqual(before);
  expect(readdirSync(join(cell.folder, "data/restoring"))).toEqual(["lock"]);

  const { kept } = await restoreInto(cell, await backupOf(namesake), { otherLog: true });
  expect(readdirSync(kept!)).toEqual(["log.pem", "store.backup"]);
  expect((await audit(cell)).verified).toBe(true);
});

it("leads on from keys that were rotated after a backup without keys, and can be undone", async () => {
  const cell = await cellOn("sqlite");
  await append(cell, 2);
  const file = await backupOf(cell, false);
  expect(gunzipSync(readFileSync(file)).includes("PRIVATE KEY")).toBe(false);
  await append(cell, 9);
  await rotate(cell);
  const [late, oldTrust] = [await append(cell, 3), await trustOf(cell)];

  const { kept } = await restoreInto(cell, file);
  await rotate(cell);
  const trust = await trustOf(cell);
  expect(trust.retired.map(({ size }) => size)).toEqual([11, 15, 3]);
  expect(storyOf(late, trust)).toContain("restored from a backup of 2 leaves");
  expect(storyOf(await append(cell), oldTrust)).toContain("cell.drain");

  const cursor = join(cell.folder, "cursor");
  const restores = trust.retired.flatMap(({ restored }) => restored ?? []);
  await openSink({ cursor }, {}, 14, []);
  await expect(openSink({ cursor }, {}, -1, restores)).rejects.toThrow("--after 1");

  const [keys, newKeys] = [join(cell.folder, "data/keys"), join(cell.folder, "new-keys")];
  const mounted = readFileSync(join(keys, "log.pem"));
  expect(await restoreInto(cell, join(kept!, "store.backup"), { newKeys })).toMatchObject({ epoch: 3 });
  expect(readFileSync(join(keys, "log.pem"))).toEqual(mounted);
  await cp(newKeys, keys, { recursive: true });
  expect((await audit(cell, late.checkpoint)).verified).toBe(true);
});

it("keeps a damaged store as it is, and still vouches for the keys that came after the backup", async () => {
  const cell = await cellOn("sqlite");
  await append(cell, 2);
  const file = await backupOf(cell);
  await rotate(cell);
  const between = await append(cell);
  await rotate(cell);
  const [late, key] = [await append(cell), (await trustOf(cell)).logKeys[0]];
  await writeFile(join(cell.folder, "data/cloister.db"), "Not a database. ".repeat(500));

  const { kept, carried } = await restoreInto(cell, file);
  expect([carried, readFileSync(join(kept!, "cloister.db"), "utf8")]).toEqual([null, expect.stringContaining("Not a")]);
  for (const bundle of [between, late]) expect(storyOf(bundle, await trustOf(cell))).toContain("cell.drain");
  expect(storyOf(await append(cell), { logKeys: [key] })).toContain("cell.drain");
  expect(existsSync(join(cell.folder, "data/keys/log.next.pem"))).toBe(false);
});

it.each(dialects)(
  "restores a workspace in mid-move on %s, and neither takes back one that has gone nor claims one that came later",
  async (dialect) => {
    const cell = await cellOn(dialect);
    const leaving = (workspace: string) =>
      ({ workspace, state: "leaving", peer: "eu-2", move: "m", moves: 0 }) as const;
    const partial = { ...leaving("partial"), state: "arriving" } as const;
    const whole = { ...leaving("whole"), state: "copied" } as const;
    await withStore(cell, async (store) => {
      for (const each of [partial, whole]) await store.swapCustody(undefined, each);
      for (const workspace of ["gone", "going"]) {
        const { id: principal } = await store.principalOf(workspace, "anna");
        const times = { wakeAtMs: 1, createdAtMs: 0, updatedAtMs: 0 };
        const rest = {
          title: null,
          mode: "agent",
          model: "auto",
          status: "waiting",
          owner: null,
          revision: 0,
          length: 0,
        } as const;
        await store.createSession({
          id: workspace,
          principal,
          workspace,
          user: "anna",
          ...times,
          ...rest,
          state: newState(),
        });
        await store.swapCustody(undefined, leaving(workspace));
      }
    });
    const file = await backupOf(cell);
    await withStore(cell, (store) => store.swapCustody(leaving("gone"), { ...leaving("gone"), state: "cleared" }));
    await withStore(cell, (store) => store.swapCustody(undefined, { ...leaving("returning"), state: "copied" }));
    await withStore(cell, (store) => store.swapCustody(undefined, { ...leaving("arrived"), state: "here", moves: 1 }));
    await withStore(cell, (store) => store.swapCustody(partial, { ...partial, state: "here" }));
    await withStore(cell, (store) => store.swapCustody(whole, { ...whole, state: "here" }));
    await restoreInto(cell, file);
    await withStore(cell, async (store) => {
      const states = Object.fromEntries((await store.readCustody()).map(({ workspace, state }) => [workspace, state]));
      expect(states).toEqual({
        gone: "cleared",
        going: "leaving",
        returning: "arriving",
        partial: "arriving",
        whole: "here",
      });
      expect([await store.findSession("gone"), (await store.findSession("going"))?.status]).toEqual([
        undefined,
        "idle",
      ]);
    });
  },
);

it("alarms a witness until an operator resets it, and learns revocations from the fabric", async () => {
  const fabric = await emptyFabric();
  onTestFinished(() => fabric.stop());
  const [cell, neighbour] = [await fabric.enroll("eu-1"), await fabric.enroll("eu-2")];
  await fabric.apply();
  const id = idOfKey(await fabric.createKey({ user: "anna", workspace: "legal" }));
  const file = await backupOf(cell);
  await inside(cell, async ({ get }) => {
    await (await get("store")).revokeKey(id);
    await (await get("fabric"))!.announceKey(id);
  });
  await append(cell, 20);

  await inside(neighbour, async (own) => {
    const store = await own.get("store");
    const witness = new Witness({ store, authority: (await own.get("fabric"))!.authority, alarmed() {} });
    const ask = () =>
      inside(cell, async ({ get }) => {
        const { checkpoint } = await witness.held("eu-1");
        const parts: Json = { store: await get("store"), authority: (await get("fabric"))!.authority };
        const offer = await new Collector(parts).offer(checkpoint ? readNote(checkpoint).size : 0);
        return (await witness.observe("eu-1", offer)).kind;
      });
    expect(await ask()).toBe("cosigned");
    await rm(join(cell.folder, "data"), { recursive: true });
    const { header } = await restoreInto(cell, file);
    expect(await ask()).toBe("alarmed");
    const held = await witness.held("eu-1");
    expect([stateOf(held), held.alarm?.restore?.size]).toEqual(["truncated", header.leaves]);
    await resetAlarm(store, "eu-1");
    expect(await ask()).toBe("cosigned");
  });
  await inside(cell, async ({ get }) => {
    const store = await get("store");
    await (await get("fabric"))!.join();
    await eventually(async () => (await store.listKeys(id))[0]?.revokedAtMs);
  });
});

describe.each(dialects)("versions on %s", (dialect) => {
  it("stops a running older process from writing after an upgrade, and goes back by a restore", async () => {
    const cell = await cellOn(dialect);
    await append(cell, 2);
    const file = await backupOf(cell);
    const { db, store } = await storeOf(cell);
    const newer = connect(placeOf(await loadConfig(cell.config)));
    const later = ({ schema }: Kysely<unknown>) => schema.createTable("later").addColumn("id", "text").execute();
    const schema = dialect === "postgres" ? (await loadConfig(cell.config)).store?.postgresEnv : undefined;
    const added = { ...migrations, "998-additive": async () => {} };
    await migrate(newer, dialect, schema, added);
    await store.recordAction({ action: "cell.drain", name: "cell" });
    await migrate(newer, dialect, schema, { ...added, "999-later": later }).finally(() => newer.destroy());

    const writes = [
      () => store.recordAction({ action: "cell.drain", name: "cell" }),
      () => store.renewLease("old"),
      () => store.principalOf("legal", "anna"),
      () => db.deleteFrom("leaves").execute(),
    ];
    for (const write of writes) await expect(write()).rejects.toThrow("a newer Cloister has upgraded it");
    await store.close();
    await expect(storeOf(cell)).rejects.toThrow("Run that version, or `cloister restore`");

    expect((await restoreInto(cell, file)).strayTables).toEqual(dialect === "postgres" ? ["later"] : []);
    expect(storyOf(await append(cell), await trustOf(cell))).toContain("leaf 3 of 4");
  });

  it("backs up an older version's store without upgrading it, and upgrades it in the restore", async () => {
    const cell = await cellOn(dialect);
    const config = await loadConfig(cell.config);
    const place = placeOf(config);
    const log = new Log("eu-1", await loadLogKey({ ...config, store: undefined }));
    if ("file" in place) await writeFile(place.file, "");
    const db = connect(place);
    const older = Object.fromEntries(Object.entries(migrations).slice(0, 9));
    await migrate(db, dialect, config.store?.postgresEnv, older);
    await log.claim(db);
    await log.commit(db, async () => [log.actionLeaf({ action: "cell.drain", name: "cell" })]);
    const file = await backupOf(cell);
    expect((await sql`select name from kysely_migration`.execute(db).finally(() => db.destroy())).rows).toHaveLength(9);
    await restoreInto(cell, file);
    expect(storyOf(await append(cell), await trustOf(cell))).toContain("leaf 2 of 3");
  });
});
