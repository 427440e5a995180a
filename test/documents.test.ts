import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import type { Model } from "../cells/turn/model.ts";
import { Fault, notice } from "../cells/turn/notice.ts";
import { legal } from "./support/cell.ts";
import { docxOf, pdfOf } from "./support/documents.ts";
import { startLibrary, startStores, type TestLibrary } from "./support/library.ts";
import { localEntry, scriptedModel, vendorEntry } from "./support/scripted.ts";

const members = [
  { user: "anna", role: "owner", clearance: "secret" },
  { user: "ben", clearance: "internal" },
  { user: "cleo", clearance: "secret" },
  { group: "buyers", users: ["dan"], clearance: "confidential" },
];

const inRoom = [
  { user: "anna", role: "owner", clearance: "internal", party: "acme" },
  { user: "ben", clearance: "internal", party: "acme" },
  { user: "cleo", role: "owner", clearance: "internal", party: "bolt" },
];

const room = { members: inRoom, cleanRoom: { parties: ["acme", "bolt"] }, redaction: { terms: ["Bluebird"] } };

const filler = (topic: string) => `${topic} ${"This sentence only makes the paragraph long enough. ".repeat(3)}`.trim();

let servers: Awaited<ReturnType<typeof startStores>>;
beforeAll(async () => {
  servers = await startStores();
});
afterAll(() => servers.stop());

describe.each(["sqlite", "postgres"])("documents on %s", (dialect) => {
  let library: TestLibrary;
  let count = 0;
  /** Each test has a workspace of its own. */
  const as = (user: string) => `${user}@w${count}`;
  const setUp = (workspace: object = {}, policy: object = {}) =>
    library.setPolicy({ ...policy, workspaces: [{ ...legal, members, id: `w${count}`, ...workspace }] });
  const put = (user: string, path: string, body: string | Uint8Array) => library.put(as(user), path, body);
  const call = (user: string, method: string, path = "", body?: string) =>
    library.call(as(user), method, `/v1/documents${path}`, body);
  const search = (user: string, query: string) => library.search(as(user), query);
  const found = async (user: string, query: string) => (await search(user, query)).map(({ document }) => document);
  const bound = async (user: string, message: string) =>
    library.documents.relevant(await library.reader(as(user)), message, 4);

  beforeAll(async () => {
    library = await startLibrary({ cell: dialect === "postgres" ? { store: servers.store } : {} });
  });
  afterAll(() => library.close());
  beforeEach(() => {
    count++;
    library.setModels([]);
    return setUp();
  });

  it("finds passages by stems, in any script, with their pages", async () => {
    await put("anna", "deals/Vertrag%20%C3%A4.pdf", await pdfOf(["Cover", "Either side terminates with ninety days."]));
    await put("anna", "memo.docx", await docxOf(["Le café ouvre à midi.", "東京の会議室は三階です。"]));
    expect(await search("anna", "terminating")).toMatchObject([{ document: "deals/Vertrag ä.pdf", page: 2 }]);
    expect([await found("anna", "CAFE"), await found("anna", "会議室")]).toEqual([["memo.docx"], ["memo.docx"]]);
    for (const syntax of ['ninety" OR *', "ninety & !(days):*", "NEAR(ninety) -'\\ \0 §"])
      expect(await found("anna", syntax)).toEqual(["deals/Vertrag ä.pdf"]);
    expect(await found("anna", "the")).toEqual([]);
    expect(await call("anna", "GET", "/deals/Vertrag%20a%CC%88.pdf?from=2")).toMatchObject({
      total: 2,
      passages: [{ number: 2 }],
    });
    expect((await call("anna", "GET", "/deals/Vertrag%20%C3%A4.pdf?from=3")).passages).toEqual([]);
  });

  it("shows a document only to its cleared readers, and takes it from one who is removed", async () => {
    const { id } = await put("cleo", "plan.txt?label=confidential&readers=ben,buyers", "The merger closes in March.");
    const sees = async (user: string) => [
      (await found(user, "merger")).length,
      (await bound(user, "When does the merger close?")).length,
      (await bound(user, "What does plan.txt say?")).length,
      (await call(user, "GET")).documents.length,
      Number((await call(user, "GET", "/plan.txt")).status === 200),
      (await library.documents.readable((await library.reader(as(user))).principal, [id])).size,
    ];
    const [all, none] = [Array(6).fill(1), Array(6).fill(0)];
    expect(await Promise.all(["cleo", "dan", "ben", "anna"].map(sees))).toEqual([all, all, none, none]);
    expect(await call("cleo", "PATCH", "/plan.txt", '{"readers":["anna"]}')).toMatchObject({
      id,
      label: "confidential",
    });
    expect(await Promise.all(["cleo", "dan", "anna"].map(sees))).toEqual([all, none, all]);
    const lowered = members.map((member) => ({ ...member, clearance: "secret" }));
    await setUp({ members: lowered }, { labels: ["public", "internal", "secret"] });
    expect(await sees("cleo")).toEqual(none);
    expect((await call("anna", "DELETE", "/plan.txt")).status).toBe(200);
  });

  it("lets no hidden document crowd out or reorder results", async () => {
    await put("ben", "one.txt", "aardvark");
    await put("ben", "two.txt", "zebra");
    const before = await search("ben", "aardvark zebra");
    await put("anna", "hidden.txt", Array(100).fill(filler("aardvark")).join("\n\n"));
    expect(before.map(({ document }) => document)).toEqual(["one.txt", "two.txt"]);
    expect(await search("ben", "aardvark zebra")).toEqual(before);
  });

  it("labels by clearance, floor, markings and kinds", async () => {
    await setUp({}, { kinds: { CARD: { raisesTo: "confidential" } } });
    const labelOf = async (...args: Parameters<typeof put>) =>
      put(...args).then(({ label, error }) => label ?? error.code);
    expect([
      await labelOf("anna", "a", "plain"),
      await labelOf("anna", "b?label=public", "plain"),
      await labelOf("anna", "c?label=internal", await docxOf(["plain"], "SECRET")),
      await labelOf("anna", "d?label=internal", "Card 4111 1111 1111 1111"),
      await labelOf("ben", "e", "CONFIDENTIAL\n\nplain"),
      await labelOf("ben", "f?label=secret", "plain"),
      await labelOf("ben", "g?label=nonsense", "plain"),
      await labelOf("ben", "h?readers=nobody", "plain"),
      await labelOf("ben", "i?readers=", "plain"),
      await labelOf("ben", "j?reader=anna", "plain"),
    ]).toEqual([
      ...["secret", "internal", "secret", "confidential", "classification_refused", "classification_refused"],
      ...Array(4).fill("invalid_request"),
    ]);
    expect((await call("anna", "PATCH", "/c?label=internal")).label).toBe("secret");
  });

  it("masks values that the reader is not cleared for, and confirms no guess at them", async () => {
    await setUp({}, { kinds: { CARD: { visibleFrom: "confidential" } } });
    await put("anna", "pay.txt?label=internal", "The travel card is 4012 8888 8888 1881.");
    expect((await search("ben", "travel"))[0]?.text).toMatch(/^The travel card is \D+$/);
    expect([await found("ben", "1881"), await found("anna", "1881")]).toEqual([[], ["pay.txt"]]);
  });

  it("lets only the uploader or an owner change a document, and keeps its id, label and readers", async () => {
    const first = await put("dan", "a.txt?label=internal&readers=ben", "Old quokka text");
    await put("dan", "hidden.txt?readers=dan", "Hidden");
    const [taken, hidden] = [await put("ben", "a.txt", "x"), await put("ben", "hidden.txt", "x")];
    expect([taken.status, hidden]).toEqual([403, taken]);
    expect((await call("ben", "DELETE", "/a.txt")).status).toBe(403);
    expect((await call("ben", "PATCH", "/a.txt?readers=*")).status).toBe(403);
    const missing = await call("ben", "DELETE", "/missing.txt");
    expect([missing.status, await call("ben", "DELETE", "/hidden.txt")]).toEqual([404, missing]);
    expect((await call("anna", "PATCH", "/a.txt?readers=anna")).status).toBe(404);
    expect((await put("anna", "a.txt?readers=anna", "x")).status).toBe(403);

    const kept = { id: first.id, label: "internal", readers: ["ben"], uploader: "dan" };
    expect(await put("anna", "a.txt", "New wombat text")).toMatchObject(kept);
    expect([await found("ben", "quokka"), await found("ben", "wombat")]).toEqual([[], ["a.txt"]]);
    await call("dan", "DELETE", "/a.txt");
    expect(await found("ben", "wombat")).toEqual([]);
    expect((await put("dan", "a.txt", "Again")).id).not.toBe(first.id);
  });

  it("ends with one document when uploads of a name race, and lists in pages", async () => {
    const raced = await Promise.all([1, 2, 3, 4].map((number) => put("anna", "b", `racer ${number}`)));
    expect(new Set(raced.map(({ id }) => id))).toEqual(new Set([expect.any(String)]));
    expect(await found("anna", "racer")).toEqual(["b"]);
    for (const name of ["c", "a"]) await put("anna", name, "text");
    expect(await call("anna", "GET", "?limit=2")).toMatchObject({
      documents: [{ name: "a" }, { name: "b" }],
      next: "b",
    });
    expect(await call("anna", "GET", "?limit=2&after=b")).toMatchObject({ documents: [{ name: "c" }], next: null });
  });

  it("with the tier off, lists and deletes but neither adds nor searches", async () => {
    await put("anna", "a", "text");
    await setUp({ tier: "off" });
    expect((await put("anna", "b", "text")).error.code).toBe("ai_off");
    expect((await library.call(as("anna"), "GET", "/v1/search?q=text")).error.code).toBe("ai_off");
    expect((await call("anna", "GET")).documents).toHaveLength(1);
    expect((await call("anna", "DELETE", "/a")).status).toBe(200);
  });

  it("binds passages to questions and to named documents, and nothing to other messages", async () => {
    const parts = ["Acme delivers bolts each week.", "The notice period is ninety days. Say so by email."].map(filler);
    await put("anna", "Supplier-Contract.txt", parts.join("\n\n"));
    expect(await bound("anna", "Summarise the document")).toHaveLength(2);
    await put("anna", "notes.txt", "The launch code is tangerine.");
    const places = async (message: string) =>
      (await bound("anna", message)).map((one) => `${one.document} ${one.number}`);
    for (const message of ["hi", "thanks!", "send an email to bob saying hello", "What is 2 + 2?", "?"])
      expect(await places(message)).toEqual([]);
    expect(await places("How long is the notice period? Answer in one word.")).toEqual(["Supplier-Contract.txt 2"]);
    expect(await places("What is the launch code?")).toEqual(["notes.txt 1"]);
    expect(await places("what does notes.txt say?")).toEqual(["notes.txt 1"]);
    expect(await places("summarise the supplier contract")).toEqual([
      "Supplier-Contract.txt 1",
      "Supplier-Contract.txt 2",
    ]);
  });

  it("finds by meaning on a local route, embeds anew for another model, and falls back to words", async () => {
    const seen: string[] = [];
    const model = (order: 1 | -1): Model => ({
      ...scriptedModel([]),
      async embed({ inputs }) {
        if (inputs.some(({ length }) => length > 200)) throw new Fault(notice("context_length_exceeded", "Too long."));
        seen.push(...inputs);
        const vectors = inputs.map((text) => Float32Array.of(/car|automobile/.test(text) ? order : -order, 0.1));
        return { vectors, inputTokens: 1 };
      },
    });
    await setUp({ tier: "full" });
    library.setModels([vendorEntry("embed-vendor", model(1))]);
    await put("anna", "soup.txt?label=internal", "Soup is served at noon.");
    expect([await found("anna", "automobile"), seen]).toEqual([[], []]);

    library.setModels([localEntry("embed", model(1))]);
    await put("anna", "fleet.txt", filler(filler("The car is red.")));
    await library.documents.embedded();
    expect([await found("anna", "automobile"), await found("ben", "automobile")]).toEqual([["fleet.txt"], []]);
    expect((await library.call(as("anna"), "GET", "/v1/usage")).turns).toBeGreaterThan(1);

    await library.documents.embedded();
    library.setModels([{ ...localEntry("embed", model(-1)), digest: "d2" }]);
    expect(await found("anna", "automobile")).not.toContain("soup.txt");
    await library.documents.embedded();
    expect(await found("anna", "automobile")).toEqual(["fleet.txt"]);

    const failing = { ...model(1), embed: () => Promise.reject(new Fault(notice("overloaded", "Busy."))) };
    library.setModels([localEntry("embed", failing)]);
    expect(await found("anna", "soup")).toEqual(["soup.txt"]);
  });

  describe("in a clean room", () => {
    const text = `${filler("Dr. Miriam Okafor (miriam@example.com) leads Bluebird.")}\n\n${filler("Okafor approved the budget.")}`;

    it("keeps a document to its party, and shows another party only aliases", async () => {
      await setUp(room);
      expect((await put("ben", "okafor.txt", text)).readers).toEqual(["party:acme"]);
      expect([await found("anna", "budget"), await found("cleo", "budget")]).toEqual([["okafor.txt"], []]);
      await call("ben", "PATCH", "/okafor.txt?readers=party:acme,party:bolt");
      const listed = await call("cleo", "GET");
      const { name } = listed.documents[0];
      const read = await call("cleo", "GET", `/${name}`);
      const seen = [listed, read, await search("cleo", "budget"), await bound("cleo", "Who approved the budget?")];
      expect(JSON.stringify(seen)).not.toMatch(/okafor|miriam|bluebird|"ben"/i);
      expect(read.passages[1].text).toMatch(/^<PERSON_\d+> approved the budget/);
      for (const raw of ["Okafor", "miriam@example.com", "Bluebird"]) expect(await found("cleo", raw)).toEqual([]);
      expect((await search("anna", "budget"))[0]?.text).toContain("Okafor");

      await put("anna", "other.txt?readers=cleo", "Write to miriam@example.com for invoices.");
      expect((await search("cleo", "invoices"))[0]?.text).toContain(/<EMAIL_\d+>/.exec(read.passages[0].text)![0]);
      for (const method of ["GET", "DELETE"]) expect((await call("cleo", method, "/okafor.txt")).status).toBe(404);
      expect((await call("cleo", "DELETE", `/${name}`)).status).toBe(403);
      expect((await put("cleo", "okafor.txt", "Bolt's own")).id).not.toBe(listed.documents[0].id);
      expect(await found("ben", "budget")).toEqual(["okafor.txt"]);
    });

    it("fails closed when the room or its terms came after a document", async () => {
      await put("ben", "old.txt", "The early budget of Dr. Miriam Okafor.");
      await setUp(room);
      const readers = (query: string) =>
        Promise.all(["ben", "anna", "cleo"].map(async (user) => (await found(user, query)).length));
      expect(await readers("early")).toEqual([1, 0, 0]);
      await put("ben", "new.txt?readers=*", "Kestrel is late.");
      expect(await readers("late")).toEqual([1, 1, 1]);
      await setUp({ ...room, redaction: { terms: ["Kestrel"] } });
      expect(await readers("late")).toEqual([1, 1, 0]);
      await call("ben", "PATCH", "/new.txt?readers=*");
      expect((await search("cleo", "late"))[0]?.text).toMatch(/^<TERM_\d+> is late/);
      await setUp();
      expect(await readers("late")).toEqual([1, 0, 0]);
    });
  });
});

it("leaves nothing of a deleted or replaced document in SQLite's file", async () => {
  const library = await startLibrary();
  await library.put("anna", "kept.txt", "wallaby");
  await library.put("anna", "xylograph.txt", Array(60).fill(filler("quokka")).join("\n\n"));
  await library.put("anna", "b.txt", "numbat");
  await library.put("anna", "b.txt", "other");
  await library.call("anna", "DELETE", "/v1/documents/xylograph.txt");
  await library.close(true);
  const data = join(library.folder.folder, "data");
  const files = (await readdir(data, { withFileTypes: true })).filter((entry) => entry.isFile());
  const bytes = (await Promise.all(files.map(({ name }) => readFile(join(data, name), "latin1")))).join();
  await library.folder.stop();
  expect(["wallaby", "uokka", "umbat", "ylograph"].map((word) => bytes.includes(word))).toEqual([
    true,
    false,
    false,
    false,
  ]);
});
