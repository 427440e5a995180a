import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { digestOf } from "../cells/tools/arguments.ts";
import { calling, Person, partsOf, people, playedBy, stepping } from "./support/assistant.ts";
import { legal, members, type TestCell, writeCell } from "./support/cell.ts";
import { inside } from "./support/fabric.ts";
import { type FakeVendor, type Json, startFakeVendor } from "./support/fake-vendor.ts";
import { startStores } from "./support/library.ts";

const colleagues = [
  { group: "qa", users: ["cleo"], clearance: "secret" },
  { user: "dan", clearance: "secret" },
];
const room = {
  ...legal,
  id: "room",
  cleanRoom: { parties: ["buyer", "seller"] },
  members: [
    { ...members[0], party: "buyer" },
    { ...members[1], party: "seller" },
  ],
};
const policy = {
  kinds: { CARD: { visibleFrom: "confidential" } },
  workspaces: [{ ...legal, members: [...members, ...colleagues], tools: [{ name: "cloister.*" }] }, room],
};

const proposal = (content = "new\n") => ({ title: "Mend it", files: [{ path: "f", previous: "old\n", content }] });
const propose = (by: Person, more: object = {}) => by.call("POST", "/v1/changes", { ...proposal(), ...more });
const read = (by: Person, { id }: Json, rest = "") => by.call("GET", `/v1/changes/${id}${rest}`);

async function decide(by: Person, { id, hash }: Json, verdict: string, comment?: string) {
  const { code, status } = await by.call("POST", `/v1/changes/${id}/decisions`, { verdict, hash, comment });
  return code ?? status;
}

describe.each(["SQLite", "PostgreSQL"])("change reviews on %s", (store) => {
  let cell: TestCell;
  let vendor: FakeVendor;
  let servers: Awaited<ReturnType<typeof startStores>> | undefined;
  let who: Record<"anna" | "ben" | "cleo" | "dan" | "anna@room" | "ben@room", Person>;

  beforeAll(async () => {
    vendor = await startFakeVendor();
    if (store === "PostgreSQL") servers = await startStores();
    cell = await writeCell({ cell: { ...playedBy(vendor), store: servers?.store }, policy });
    who = await people(cell, "anna", "ben", "cleo", "dan", "anna@room", "ben@room");
    await cell.start();
  });

  afterAll(async () => {
    await cell.stop();
    await Promise.all([vendor.close(), servers?.stop()]);
  });

  it("binds approval and release to one hash, and logs them without content", async () => {
    const { anna, ben, cleo } = who;
    const first = await propose(ben, { reviewers: ["qa", "ben"] });
    const { hash, ...rest } = first.revision;
    expect(digestOf(rest)).toBe(hash);
    expect(await decide(ben, first, "approve_for_testing")).toBe("forbidden");
    expect(await decide(anna, first, "release")).toBe("stale_delta");
    const twice = [1, 2].map(() => decide(cleo, first, "approve_for_testing"));
    expect(await Promise.all(twice)).toEqual(["approved_for_testing", "approved_for_testing"]);
    expect(await decide(cleo, first, "release")).toBe("forbidden");
    expect((await read(ben, first, "/patch?require=released")).code).toBe("stale_delta");

    const revise = (by: Person) => by.call("POST", `/v1/changes/${first.id}/revisions`, proposal());
    expect((await revise(anna)).code).toBe("forbidden");
    const second = await revise(ben);
    expect(second).toMatchObject({ status: "proposed", revisions: 2, decisions: [{ by: "cleo", current: false }] });
    expect([await decide(anna, first, "release"), await decide(anna, second, "release")]).toEqual([
      "stale_delta",
      "stale_delta",
    ]);
    await decide(anna, second, "approve_for_testing");
    expect(await decide(anna, second, "release")).toBe("released");
    expect(await decide(cleo, second, "reject")).toBe("stale_delta");
    expect((await read(ben, first, "/patch?revision=1&require=approved_for_testing")).code).toBe("stale_delta");
    const exported = await ben.fetch("GET", `/v1/changes/${first.id}/patch?require=released`);
    expect([await exported.text(), exported.headers.get("x-cloister-hash")]).toEqual([
      second.revision.patch,
      second.hash,
    ]);

    const { decisions } = await read(ben, first);
    const leaves = await inside(cell, async ({ get }) => (await get("store")).listLeaves({ limit: 100 }));
    const logged = decisions.map(({ receipt }: Json) => JSON.parse(leaves.find(({ id }) => id === receipt)!.statement));
    expect(logged.map(({ predicate, subject }: Json) => [predicate.action, subject[0].digest.sha256])).toEqual([
      ["change.approve", first.hash],
      ["change.approve", second.hash],
      ["change.release", second.hash],
    ]);
    expect(JSON.stringify(logged)).not.toMatch(/Mend|cleo|anna/);
  });

  it("ends a revision with a rejection, and takes no verdict from an agent's key", async () => {
    const { anna, ben } = who;
    const change = await propose(ben);
    const key = await inside(cell, async ({ get }) =>
      (await get("keys")).create({ user: "anna", workspace: "legal", agent: "bot" }),
    );
    expect(await decide(new Person(cell, key), change, "approve_for_testing")).toBe("forbidden");
    await decide(anna, change, "approve_for_testing");
    expect(await decide(anna, change, "reject", "SECRET\nIt leaks.")).toBe("rejected");
    expect([await decide(anna, change, "approve_for_testing"), await decide(anna, change, "release")]).toEqual([
      "stale_delta",
      "stale_delta",
    ]);
    expect((await read(ben, change)).decisions.at(-1)).toMatchObject({ verdict: "reject", comment: null });
    expect((await anna.call("GET", "/v1/changes?status=rejected")).changes).toMatchObject([{ id: change.id }]);
    await ben.call("DELETE", `/v1/changes/${change.id}`);
    expect((await read(anna, change)).code).toBe("not_found");
  });

  it("shows a change only to those involved, cleared, and of the same party", async () => {
    const { anna, ben, dan } = who;
    const marked = await propose(anna, { ...proposal("CONFIDENTIAL\nnew\n"), reviewers: ["ben"] });
    const sellers = await propose(who["ben@room"], { reviewers: ["anna"] });
    expect([marked.label, sellers.status]).toEqual(["confidential", "proposed"]);
    const tries = [
      read(ben, marked),
      read(dan, marked),
      read(who["anna@room"], marked),
      read(who["anna@room"], sellers),
    ];
    expect((await Promise.all(tries)).map(({ code }) => code)).toEqual(Array(4).fill("not_found"));
    expect((await dan.call("GET", "/v1/changes")).changes).toEqual([]);
    expect((await propose(ben, { label: "secret" })).code).toBe("classification_refused");
    expect((await propose(ben, { reviewers: ["nobody"] })).code).toBe("invalid_request");

    const card = await propose(anna, { ...proposal("Card 4111 1111 1111 1111\n"), reviewers: ["ben"] });
    expect(await read(ben, card)).toMatchObject({
      masked: true,
      revision: { patch: expect.not.stringContaining("4111 1111") },
    });
    expect([(await read(ben, card, "/patch")).code, await decide(ben, card, "approve_for_testing")]).toEqual([
      "forbidden",
      "forbidden",
    ]);
    const page = await anna.call("GET", "/v1/changes?limit=1");
    const following = await anna.call("GET", `/v1/changes?limit=1&after=${page.next}`);
    expect([page.changes[0].id, following.changes[0].id]).toEqual([card.id, marked.id]);
  });

  it("lets the assistant propose and read, and erases what came from a person or their documents", async () => {
    const { anna, ben, cleo, dan } = who;
    await dan.upload(
      "lease.txt",
      "The harbour lease ends when the quokkas are migrating.",
      "label=internal&readers=ben,cleo",
    );
    const escaping = { title: "Out", files: [{ path: "../f", content: "" }] };
    vendor.reply = stepping(
      calling("cloister_propose_change", escaping),
      calling("cloister_propose_change", proposal("quokkas\n")),
    );
    const chat = await ben.session("agent");
    await chat.say("When does the harbour lease end?");
    const [refused, made] = partsOf(
      await chat.decide({ approve: true }).then(() => chat.decide({ approve: true })),
      "tool_result",
    );
    expect(refused.text).toContain("`..`");
    const derived = JSON.parse(made.text);
    expect((await read(ben, derived)).revision.via).toBe("assistant");
    expect((await read(anna, derived)).code).toBe("not_found");

    vendor.reply = stepping(calling("cloister_changes"), calling("cloister_change", { id: derived.id }));
    const reading = await ben.session("agent");
    const results = partsOf(await reading.say("What is there to review?"), "tool_result");
    expect(results.map(({ text }) => text)).toEqual([
      expect.stringContaining(derived.id),
      expect.stringContaining("+quokkas"),
    ]);

    const [own, others] = [await propose(dan), await propose(cleo, { reviewers: ["dan"] })];
    await decide(dan, others, "approve_for_testing", "Fine by the numbats.");
    const left = await inside(cell, async ({ get }) => {
      const kept = await get("store");
      await kept.shutOut({ user: "dan" });
      await kept.erase({ user: "dan" });
      return Promise.all([own, derived].flatMap(({ id }) => [kept.findChange(id), kept.findRevision(id, 1)]));
    });
    expect(left.filter(Boolean)).toEqual([]);
    expect(await read(cleo, others)).toMatchObject({
      status: "approved_for_testing",
      reviewers: [],
      decisions: [{ by: null, comment: null }],
    });
    expect(JSON.stringify(await reading.messages())).not.toContain("quokkas");
  });
});

it("proposes, shows, decides and exports from the command line, with no cell serving", async () => {
  const cell = await writeCell();
  const change = (args: string[], input?: string) => cell.run(["change", ...args], input);
  const diff = "```diff\n--- a/f\n+++ b/f\n@@ -1,7 +1,7 @@\n-old\r\n+new\u202e\r\n```\n";
  const { id, hash, revision } = JSON.parse(
    (await change(["propose", "-", "--title", "Mend it", "--json"], diff)).stdout,
  );
  const [shown, early, listed] = await Promise.all([
    change(["show", id]),
    change(["export", id, "--require", "approved_for_testing"]),
    change(["list"]),
  ]);
  expect(shown.stdout).toContain("+new<U+202E><CR>");
  expect(early).toMatchObject({ status: 1, stdout: "" });
  expect(listed.stdout).toMatch(new RegExp(`${id} +proposed`));
  await change(["decide", id, "approve-for-testing", "--hash", hash.slice(0, 12)]);
  expect((await change(["export", id, "--require", "approved_for_testing"])).stdout).toBe(revision.patch);
  await cell.stop();
});
