import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "kysely";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { verifyBundle } from "../cells/proof/verify.ts";
import { askerOf } from "../services/documents/asker.ts";
import { propose } from "../services/knowledge/curating.ts";
import { entryAccess } from "../services/knowledge/finding.ts";
import { openPostgres } from "../services/store/postgres.ts";
import { calling, Person, partsOf, people, playedBy, rulingsOf, stepping } from "./support/assistant.ts";
import { legal, members, type TestCell, writeCell } from "./support/cell.ts";
import { inside } from "./support/fabric.ts";
import { type FakeVendor, type Json, startFakeVendor } from "./support/fake-vendor.ts";
import { type Server, startPostgres, startRedis } from "./support/servers.ts";

const room = {
  ...legal,
  id: "room",
  cleanRoom: { parties: ["north", "south"] },
  assistant: { knowledge: { secondPerson: true, reviewers: ["nora", "nils", "sam"], provenance: ["model"] } },
  members: [
    { user: "nora", party: "north", clearance: "internal" },
    { user: "nils", party: "north", clearance: "internal" },
    { user: "sam", party: "south", role: "owner", clearance: "secret" },
  ],
};
const open = { ...legal, tools: [{ name: "cloister.*" }] };
const policy = {
  workspaces: [{ ...open, members: [...members, { user: "zorbulon", role: "owner", clearance: "secret" }] }, room],
};

describe.each(["SQLite", "PostgreSQL"])("knowledge on %s", (store) => {
  let cell: TestCell;
  let vendor: FakeVendor;
  let servers: Server[] = [];
  let who: Record<"anna" | "ben" | "zorbulon" | "nora@room" | "nils@room" | "sam@room", Person>;

  const add = (by: Person, text: string | undefined, more: object = {}) =>
    by.call("POST", "/v1/knowledge", { text, label: "internal", ...more });
  const approve = ({ id, hash }: Json, by = who.anna, more: object = {}) =>
    by.call("POST", `/v1/knowledge/${id}/review`, { approve: true, hash, ...more });
  const read = ({ id }: Json, by = who.anna) => by.call("GET", `/v1/knowledge/${id}`);

  /** The knowledge that the model was given by itself. */
  async function givenFor(question: string, by = who.ben) {
    vendor.reply = () => ({ text: "So it is." });
    await (await by.session()).say(question);
    return /Reviewed knowledge.*?<\/untrusted>/s.exec(JSON.stringify(vendor.requests.at(-1)?.body))?.[0] ?? "";
  }

  beforeAll(async () => {
    vendor = await startFakeVendor();
    if (store === "PostgreSQL") servers = await Promise.all([startPostgres(), startRedis()]);
    Object.assign(process.env, { DATABASE_URL: servers[0]?.url, REDIS_URL: servers[1]?.url });
    const shared = servers.length > 0 && { store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" } };
    cell = await writeCell({ cell: { ...playedBy(vendor), ...shared }, policy });
    who = await people(cell, "anna", "ben", "zorbulon", "nora@room", "nils@room", "sam@room");
    await cell.start();
  });

  afterAll(async () => {
    await cell.stop();
    await Promise.all([vendor.close(), ...servers.map((server) => server.stop())]);
  });

  it("gives a model an entry only between its approval and its retirement, and only where it bears", async () => {
    const question = "When does the canteen close?";
    const entry = await add(who.ben, "\ufeffThe canteen closes at 14:30.\r\n");
    expect(entry).toMatchObject({ status: "candidate", provenance: "person", text: "The canteen closes at 14:30." });
    expect(await givenFor(question)).toBe("");
    expect((await approve(entry, who.ben)).code).toBe("forbidden");
    expect((await approve({ ...entry, hash: "0".repeat(64) })).code).toBe("stale_delta");
    expect(await approve(entry)).toMatchObject({ status: "active", reviewer: "anna" });
    expect(await givenFor("Who won the chess match?")).toBe("");
    expect(await givenFor(question)).toContain("14:30");

    const [{ id }] = (await who.ben.call("GET", "/v1/receipts?limit=1")).receipts;
    const { statement } = verifyBundle(
      await who.ben.call("GET", `/v1/receipts/${id}`),
      await who.ben.call("GET", "/v1/trust"),
    );
    expect(statement.predicate).toMatchObject({
      bound: [{ kind: "knowledge", id: entry.id }],
      taints: [{ source: "knowledge" }],
    });

    expect((await who.ben.call("POST", `/v1/knowledge/${entry.id}/retire`)).status).toBe("retired");
    expect(await givenFor(question)).toBe("");
    expect((await approve(entry)).code).toBe("invalid_request");
    const leaves = await inside(cell, async ({ get }) =>
      (await get("store")).listLeaves({ kind: "knowledge.approve", limit: 9 }),
    );
    expect(leaves.map((leaf) => JSON.parse(leaf.statement).subject)).toEqual([
      [{ name: `knowledge/${entry.id}`, digest: { sha256: entry.hash } }],
    ]);
  });

  it("takes an entry out when its source changes, and offers the new text", async () => {
    const question = "How long is the parking permit valid?";
    await who.anna.upload("a.txt", "A parking permit is valid for 6 months.");
    const first = await approve(await add(who.anna, undefined, { source: { document: "a.txt", passage: 1 } }));
    await who.anna.call("PATCH", "/v1/documents/a.txt?readers=anna,ben");
    expect(await givenFor(question)).toContain("6 months");
    await who.anna.upload("a.txt", "A parking permit is valid for 9 months.");
    expect(await givenFor(question)).toBe("");
    expect((await approve(first)).code).toBe("stale_delta");
    const { entries } = await who.anna.call("GET", "/v1/knowledge?status=stale");
    expect(entries).toMatchObject([
      { text: first.text, source: { refreshed: "A parking permit is valid for 9 months." } },
    ]);
    await who.anna.upload("a.txt", first.text);
    expect(await givenFor(question)).toContain("6 months");
    await who.anna.upload("a.txt", "A parking permit is valid for 9 months.");
    await approve(entries[0]);
    expect(await givenFor(question)).toContain("9 months");

    await who.anna.call("PATCH", "/v1/documents/a.txt?readers=anna&label=secret");
    expect(await givenFor(question)).toBe("");
    expect((await read(first, who.ben)).code).toBe("not_found");
    expect((await read(first)).label).toBe("secret");
  });

  it("keeps to labels, parties, expiry and the workspace's settings", async () => {
    const secret = await approve(await add(who.anna, "The merger partner is Globex.", { label: "secret" }));
    expect(await givenFor("Who is the merger partner?")).toBe("");
    expect(await givenFor("Who is the merger partner?", who.anna)).toContain("Globex");
    const expired = await inside(cell, async ({ get }) => {
      const own = await get("cell");
      const access = entryAccess(own, askerOf(own, { user: "anna", workspace: "legal" }, "keep"));
      const then = { ...access, nowMs: Date.parse(secret.expiresAt) };
      return (await (await get("store")).shortlistEntries(then, ["merger"], { statuses: ["active"] })).entries;
    });
    expect(expired).toEqual([]);

    await approve(await add(who.anna, "The boiler pressure limit is 4 bar.", { provenance: "model" }));
    expect(await givenFor("What is the boiler pressure limit?")).toBe("");

    const north = await add(who["nora@room"], "The reserve price is 70.", { provenance: "model" });
    expect((await approve(north, who["nora@room"])).code).toBe("forbidden");
    expect((await approve(north, who["sam@room"])).code).toBe("not_found");
    await approve(north, who["nils@room"]);
    expect(await givenFor("What is the reserve price?", who["nora@room"])).toContain("70");
    expect(await givenFor("What is the reserve price?", who["sam@room"])).toBe("");
    expect((await read(north)).code).toBe("not_found");
  });

  it("lets a model propose and search, and never review", async () => {
    vendor.reply = stepping(
      calling("cloister_knowledge_propose", { text: "Invoices are due in 45 days." }),
      calling("cloister_knowledge_search", { query: "invoices due" }),
    );
    expect(rulingsOf(await (await who.ben.session()).say("Note it."))[0]).toMatch(/^NEGATIVE/);
    const [, found] = partsOf(await (await who.ben.session("agent")).say("Note it."), "tool_result");
    const [entry] = JSON.parse(found.text);
    expect([found.untrusted, entry]).toMatchObject([true, { reviewed: false, provenance: "model" }]);

    const again = await inside(cell, async ({ get }) => {
      const parts = { cell: await get("cell"), store: await get("store") };
      const proposal = { id: entry.id.slice(2), text: "Invoices are due in 45 days.", by: "model" as const };
      return propose(parts, await parts.store.principalOf("legal", "ben"), proposal);
    });
    expect((await who.ben.call("GET", "/v1/knowledge/search?q=invoices")).entries).toMatchObject([{ id: again.id }]);

    const robot = new Person(cell, await cell.createKey("anna", "legal", "--agent", "robot"));
    expect((await approve(await read(entry), robot)).code).toBe("forbidden");
    expect((await add(robot, "I am a person.")).provenance).toBe("model");
  });

  it("names what is wrong with a request, and pages its list", async () => {
    const wrong = [
      {},
      { text: " " },
      { text: "x".repeat(4001) },
      { text: "x", expires: "2001-01-01" },
      { text: "x", label: "odd" },
    ];
    for (const body of wrong) expect((await who.ben.call("POST", "/v1/knowledge", body)).code).toBe("invalid_request");
    expect((await add(who.ben, "x", { label: "secret" })).code).toBe("classification_refused");
    expect((await add(who.ben, "x", { source: { document: "a.txt" } })).code).toBe("not_found");
    expect((await add(who.anna, "x", { source: { document: "a.txt", passage: 2 } })).code).toBe("invalid_request");
    expect((await add(who.ben, "a\0b \ud800")).status).toBe("candidate");
    const all = (await who.anna.call("GET", "/v1/knowledge")).entries;
    const { next } = await who.anna.call("GET", "/v1/knowledge?limit=2");
    expect((await who.anna.call("GET", `/v1/knowledge?after=${next}`)).entries).toEqual(all.slice(2));
  });

  if (store === "SQLite")
    it("is curated from the command line", async () => {
      const run = (...args: string[]) => cell.run(["knowledge", ...args], "The gym opens at 6.\r\n");
      const { id, hash } = JSON.parse((await run("add", "--file", "-", "--json")).stdout);
      const [unseen, shown] = await Promise.all([run("review", id, "--approve"), run("show", id)]);
      expect(unseen.stderr).toContain("--hash");
      expect(shown.stdout).toContain(`${hash}\n\n> The gym opens at 6.`);
      expect((await run("review", id, "--approve", "--hash", hash)).stdout).toContain("is active until");
      await run("retire", id);
      expect((await run("list", "--status", "retired")).stdout).toMatch(/retired +person +secret .* The gym opens/);
    });

  it("erases a person's entries, those from their documents, and the answers that drew on them", async () => {
    const kept = await approve(await add(who.ben, "The lift is serviced in May."), who.zorbulon);
    await approve(await add(who.zorbulon, "The mascot of the firm is a quokka."));
    await who.zorbulon.upload("b.txt", "The wombat guards the archive.");
    await add(who.ben, undefined, { source: { document: "b.txt" } });
    vendor.reply = () => ({ text: "It is a quokka." });
    const chat = await who.ben.session();
    await chat.say("What is the mascot of the firm?");
    await cell.writePolicy({ workspaces: [open, room] });
    expect(await cell.run(["erase", "--user", "zorbulon", "--yes"])).toMatchObject({ status: 0 });

    expect(await read(kept)).toMatchObject({ status: "active", reviewer: null });
    expect((await chat.messages())[1]?.parts).toEqual([{ type: "withheld" }]);
    const db = servers[0] && (await openPostgres({ url: servers[0].url, variable: "" }));
    const rowsOf = (table: string) => db && sql`select * from ${sql.table(table)}`.execute(db);
    const stored = db
      ? JSON.stringify(await Promise.all(["knowledge", "knowledge_terms", "messages"].map(rowsOf)))
      : await readFile(join(cell.folder, "data/cloister.db"), "latin1");
    await db?.destroy();
    expect(stored.match(/quokka|wombat|zorbulon|serviced/g)?.filter((word) => word !== "serviced")).toEqual([]);
    expect(await who.ben.call("DELETE", `/v1/knowledge/${kept.id}`)).toEqual({ deleted: true });
    expect((await read(kept)).code).toBe("not_found");
  });
});
