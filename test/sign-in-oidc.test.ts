import { generateKeyPair } from "jose";
import { afterAll, beforeAll, expect, it } from "vitest";
import { memberOf } from "../cells/policy/people.ts";
import { compilePolicy } from "../cells/policy/policy.ts";
import { policySchema } from "../cells/policy/schema.ts";
import { verifyBundle } from "../cells/proof/verify.ts";
import { calling, Person, playedBy, stepping } from "./support/assistant.ts";
import { legal, members, startCell, type TestCell } from "./support/cell.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";
import { startIdentityProvider } from "./support/identity.ts";
import { user } from "./support/receipts.ts";
import { Visitor } from "./support/visitor.ts";

const groups = [
  { group: "counsel", clearance: "confidential" },
  { group: "interns", budget: { requestsPerMinute: 1 } },
  { group: "partners", clearance: "secret" },
];
const tools = [{ name: "notes.remember", ask: "always", approvers: ["partners"] }];
const hello = user("Hello");

let provider: Awaited<ReturnType<typeof startIdentityProvider>>;
let vendor: FakeVendor;
let cell: TestCell;

class Bearer extends Person {
  override fetch(method: string, path: string, body?: unknown) {
    return super.fetch(method, path, body, { "x-cloister-workspace": "legal" });
  }
}

const bearer = async (...token: Parameters<typeof provider.token>) => new Bearer(cell, await provider.token(...token));

beforeAll(async () => {
  const people = { cara: ["counsel", "choir"], ivo: ["interns"], pia: ["partners", "ops"], eve: [] };
  [provider, vendor] = await Promise.all([startIdentityProvider(people), startFakeVendor()]);
  cell = await startCell({
    cell: { ...playedBy(vendor), oidc: provider.oidc },
    policy: { operators: [{ group: "ops" }], workspaces: [{ ...legal, members: [...members, ...groups], tools }] },
    env: provider.env,
  });
});
afterAll(() => Promise.all([cell.stop(), provider.close(), vendor.close()]));

/** Goes through the provider's form, and returns the address that it sends the browser back to. */
async function logIn(visitor: Visitor, login: string, next: string) {
  let address = `${cell.url}/auth/login?next=${encodeURIComponent(next)}`;
  while (!address.startsWith(`${cell.url}/auth/callback`)) {
    const form = address.includes("/interaction/") ? `login=${login}` : undefined;
    address = new URL((await visitor.send(address, form)).headers.get("location") as string, address).href;
  }
  return address;
}

it("signs a browser in through the provider, with its groups", async () => {
  const visitor = new Visitor(cell.url);
  expect(await visitor.json("/auth/methods")).toEqual({ oidc: true });
  const callback = await logIn(visitor, "pia", "/inbox?open=1");
  expect(await new Visitor(cell.url).status(callback)).toBe(401);
  expect((await visitor.send(callback)).headers.get("location")).toBe("/inbox?open=1");
  expect(await visitor.json("/v1/me")).toMatchObject({
    user: "pia",
    role: "operator",
    workspaces: [{ id: "legal", clearance: "secret" }],
  });
  expect(await visitor.status("/v1/admin/getPolicy", {})).toBe(200);
  // This cell has no admin listener.
  expect((await (await bearer("pia")).call("POST", "/v1/admin/getPolicy", {})).code).toBe("forbidden");
});

it("refuses a changed state or a denied login, and leads nowhere else", async () => {
  const [changed, denied, led] = [new Visitor(cell.url), new Visitor(cell.url), new Visitor(cell.url)];
  expect(await changed.status((await logIn(changed, "cara", "/")).replace("state=", "state=x"))).toBe(401);
  expect(await (await denied.send(await logIn(denied, "nobody", "/"))).text()).toContain("the provider said access");
  expect([await changed.status("/v1/me"), await denied.status("/v1/me")]).toEqual([401, 401]);
  expect((await led.send(await logIn(led, "cara", "//elsewhere.example"))).headers.get("location")).toBe("/");
});

it("takes only the provider's own, unexpired tokens for this audience", async () => {
  const wrong = await Promise.all([
    bearer("cara", { aud: "other" }),
    bearer("cara", { iss: "https://other.example" }),
    bearer("cara", { exp: 1 }),
    bearer("cara", { groups: { counsel: true } }),
    bearer("cara", {}, (await generateKeyPair("RS256")).privateKey),
  ]);
  for (const each of wrong) expect((await each.call("GET", "/v1/models")).code).toBe("unauthenticated");
});

it("gives a group's clearance, budget and documents to that token alone", async () => {
  const [cara, ivo] = [await bearer("cara"), await bearer("ivo")];
  const answer = await cara.fetch("POST", "/v1/chat/completions", hello);
  expect(answer.status).toBe(200);
  const bundle = await cara.call("GET", `/v1/receipts/${answer.headers.get("x-cloister-receipt")}`);
  expect(verifyBundle(bundle, await cell.json("/v1/trust")).statement.predicate).toMatchObject({
    outcome: "completed",
  });
  for (const other of [await bearer("eve"), await bearer("cara", { groups: [] })])
    expect((await other.call("POST", "/v1/chat/completions", hello)).code).toBe("forbidden");
  const ask = async () => (await ivo.call("POST", "/v1/chat/completions", hello)).code;
  expect([await ask(), await ask()]).toEqual([undefined, "rate_limited"]);

  await new Person(cell, cell.key).upload("brief.txt", "The brief.", "label=internal&readers=counsel");
  const read = await Promise.all([cara, ivo].map((each) => each.call("GET", "/v1/documents")));
  expect(read.map(({ documents }) => documents.length)).toEqual([1, 0]);
});

it("resumes a group member's run after a restart, once another group approves", async () => {
  vendor.reply = stepping(calling("notes.remember", { text: "Likes tea" }));
  const [cara, pia] = [await bearer("cara"), await bearer("pia")];
  const chat = await cara.session("agent");
  expect((await chat.say("Remember that I like tea")).status).toBe("waiting");
  await cell.signal("SIGTERM");
  await cell.start();
  expect(await (await bearer("ivo")).pending()).toEqual([]);
  expect(await pia.pending()).toEqual([expect.not.objectContaining({ groups: expect.anything() })]);
  expect((await chat.decide({ approve: true }, pia)).status).toBe("completed");
});

it("keeps someone whose token names two parties' groups in one party", () => {
  const written = [
    { group: "a", party: "one" },
    { group: "b", party: "two", users: ["bo"], clearance: "secret" },
  ];
  const workspaces = [{ id: "room", cleanRoom: { parties: ["one", "two"] }, members: written }];
  const room = compilePolicy(policySchema.parse({ workspaces })).workspaces.get("room");
  const both = ["b", "a"];
  expect(memberOf(room, { user: "al", groups: both })).toMatchObject({
    party: "one",
    groups: ["a"],
    clearance: "public",
  });
  expect(memberOf(room, { user: "bo", groups: both })).toMatchObject({ party: "two", groups: ["b"] });
});
