import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { stringify } from "yaml";
import type { RunView } from "../cells/council/view.ts";
import { verify } from "../cells/proof/library.ts";
import { calling, type Person, people, resultsIn } from "./support/assistant.ts";
import { eventually, legal, type TestCell, writeCell } from "./support/cell.ts";
import { heardIn, hostsAt, run, settled, start, verifiedRun } from "./support/council.ts";
import { type FakeVendor, type Json, type Reply, startFakeVendor, type VendorRequest } from "./support/fake-vendor.ts";
import { mcpServer } from "./support/mcp.ts";
import { everythingWritten } from "./support/receipts.ts";

const mail = mcpServer("mail", [{ name: "search", result: "Nothing new" }, { name: "send" }]);
const tools = [
  { name: "mail.search", effect: "read" },
  { name: "mail.send", effect: "send" },
];
const six = ["a1", "a2", "a3", "b1", "b2", "c1"];

let cell: TestCell;
let vendor: FakeVendor;
let anna: Person;
let ben: Person;

const says = ({ body }: VendorRequest): Reply => ({ text: `SAID-${body.model}` });
const called = () => vendor.requests.map(({ body }) => body.model);
const attempts = ({ calls }: RunView) => calls.map(({ member, attempt, status }) => `${member} ${attempt} ${status}`);
const one = (members: unknown[], step: object = {}) => ({
  roles: { r: { members } },
  steps: [{ id: "s", roles: "r", ...step }],
});
const down = { status: 503, body: {} };

beforeAll(async () => {
  vendor = await startFakeVendor();
  const { providers, models } = hostsAt(vendor, ...six);
  const outside = {
    name: "v",
    kind: "openai",
    url: vendor.url,
    apiKeyEnv: "VENDOR_KEY",
    region: "eu",
    clearance: "internal",
    retries: 0,
  };
  process.env.VENDOR_KEY = "k";
  cell = await writeCell({
    cell: {
      cell: { tier: "full" },
      providers: [...providers, outside],
      models: [...models, { name: "v1", provider: "v" }],
      toolServers: [mail.entry],
    },
    policy: { workspaces: [{ ...legal, tier: "full", tools }] },
  });
  ({ anna, ben } = await people(cell, "anna", "ben"));
  await cell.start();
});
beforeEach(() => {
  vendor.requests.length = 0;
  vendor.reply = says;
});
afterAll(() => Promise.all([cell.stop().then(mail.close), vendor.close()]));

describe("a mode", () => {
  /** Holds each answer until `width` calls are in, or all that are left, and then lets one go, chosen by `pick`. */
  async function watched(step: object, width: (left: string[]) => number, pick = (_: number) => 0, more: object = {}) {
    const [held, left, most, saw] = [
      [] as { model: string; go(): void }[],
      new Set(six),
      {} as Record<string, number>,
      {} as Record<string, unknown>,
    ];
    async function release() {
      // A call too many would arrive meanwhile.
      await sleep(15);
      if (held.length === 0 || held.length < width([...left])) return;
      const [{ model, go }] = held.splice(pick(held.length), 1) as [(typeof held)[0]];
      left.delete(model);
      go();
      void release();
    }
    vendor.reply = async (request) => {
      const { model } = request.body;
      if (!request.raw.includes("Discuss"))
        return { text: `SAID-${request.raw.includes("Open") ? "opening" : heardIn(request).join("")}` };
      saw[model] = heardIn(request).join(" ");
      await new Promise<void>((go) => {
        held.push({ model, go });
        most[model[0]] = Math.max(most[model[0]] ?? 0, held.filter((each) => each.model[0] === model[0]).length);
        most.all = Math.max(most.all ?? 0, held.length);
        void release();
      });
      return says(request);
    };
    const members = six.map((model) => ({ model, road: model === "a1" ? "gpu" : "cpu" }));
    const steps = [
      { id: "open", roles: "chair", prompt: "Open" },
      { id: "discuss", roles: "r", prompt: "Discuss", ...step },
      { id: "close", roles: "chair" },
    ];
    const { result, calls } = await run(anna, { roles: { chair: { members: "c1" }, r: { members } }, steps, ...more });
    return { most, saw, transcript: [result?.summary, calls.map(({ key, saw, text }) => [key, saw, text])] };
  }
  const lanes = (limit: number) => (left: string[]) =>
    ["a", "b", "c"].reduce((sum, host) => sum + Math.min(limit, left.filter((model) => model[0] === host).length), 0);
  const onlyTheOpening = Object.fromEntries(six.map((model) => [model, "opening"]));
  const picks = [() => 0, (count: number) => count - 1, (count: number) => count >> 1];

  it.each([
    ["AllMembersSequentialOnEachAIHostParallel", 1, { a: 1, b: 1, c: 1, all: 3 }],
    ["AllMembersParallel", 2, { a: 2, b: 2, c: 1, all: 5 }],
  ])(
    "%s keeps to each host's lanes, and gives one transcript in any order of completion",
    async (mode, limit, most) => {
      const runs = [];
      for (const pick of picks) runs.push(await watched({ mode }, lanes(limit), pick, { lanes: { a: 2 } }));
      for (const each of runs) expect(each).toEqual({ most, saw: onlyTheOpening, transcript: runs[0]!.transcript });
      expect(runs[0]!.transcript[0]).toBe(`SAID-opening${six.join("")}`);
      if (limit === 1)
        expect(
          called()
            .filter((model) => model[0] === "a")
            .slice(-3),
        ).toEqual(["a1", "a2", "a3"]);
    },
  );

  it("splits a host into its CPU and GPU where that is allowed, and merges no two hosts' CPUs", async () => {
    const width = (left: string[]) => new Set(left.map((model) => (model === "a1" ? "gpu" : model[0]))).size;
    expect((await watched({ allowParallelHardwareRoads: true }, width)).most).toEqual({ a: 2, b: 1, c: 1, all: 4 });
  });

  it("AllMembersSequential is one chain, in which each sees those before", async () => {
    const { most, saw } = await watched({ mode: "AllMembersSequential" }, () => 1);
    expect([most.all, saw.a1, saw.a2, saw.c1]).toEqual([1, "opening", "opening a1", "opening a1 a2 a3 b1 b2"]);
  });

  it.each([
    [{ mode: "LeaderSingle" }, ["a1", "a1", "a1", "a1"]],
    [{ mode: "RoundRobinSingle" }, ["a1", "b1", "c1", "a1"]],
    [{ mode: "AssignedModelSingle", member: "b1@b" }, ["b1", "b1", "b1", "b1"]],
  ])("%o has one speaker in each round, who sees the round before", async (step, speakers) => {
    await run(anna, one(["a1", "b1", "c1"], { ...step, repeat: { max: 4 } }));
    expect([called(), vendor.requests.map(heardIn)]).toEqual([
      speakers,
      [[], ...speakers.slice(0, -1).map((model) => [model])],
    ]);
  });

  it("shows a step only what it `sees`", async () => {
    const steps = [
      ["a1", "all"],
      ["a2", "none"],
      ["a3", "previous"],
      ["b1", ["a1", "a3"]],
    ].map(([id, sees]) => ({ id, roles: id, sees }));
    await run(anna, { roles: Object.fromEntries(steps.map(({ id }) => [id, { members: id }])), steps });
    expect(vendor.requests.map(heardIn)).toEqual([[], [], ["a2"], ["a1", "a3"]]);
  });
});

describe("completion", () => {
  const standbys = ["v1", "b1"].map((model) => ({ model, standby: true }));

  it("takes no thinking for an answer, and recovers in order, never with a vendor after a local member", async () => {
    vendor.reply = (request) =>
      request.body.model === "a1" ? { thinking: "Let me see.", text: " ... " } : says(request);
    const done = await run(anna, one(["a1", ...standbys]));
    expect(attempts(done)).toEqual([
      "r-1 first invalid",
      "r-1 final_only invalid",
      "r-1 again invalid",
      "r-3 stand_in valid",
    ]);
    vendor.reply = (request) => (request.body.model === "v1" ? says(request) : down);
    const failed = await run(anna, one(["a1", ...standbys]));
    expect([failed.status, failed.result, called().includes("v1")]).toEqual(["failed", null, false]);
    expect((await verifiedRun(anna, failed.receipt)).earlier).toHaveLength(4);
  });

  it("requires its outputs, and asks for them in a fixed form when they are missing", async () => {
    vendor.reply = ({ body }) => ({
      text: body.response_format
        ? '{"verdict":"revise","notes":"Fix it"}'
        : body.model === "a1"
          ? "Verdict: approve or revise\nNotes: x"
          : "**Verdict:** Approve.\n## Notes\nFine",
    });
    const done = await run(anna, one(["a1", "b1"], { outputs: { verdict: ["approve", "revise"], notes: "text" } }));
    expect(attempts(done)).toEqual(["r-1 first invalid", "r-1 final_only valid", "r-2 first valid"]);
    expect(done.result?.answers.map(({ outputs }) => outputs)).toEqual([
      { verdict: "revise", notes: "Fix it" },
      { verdict: "approve", notes: "Fine" },
    ]);
    expect(done.result?.dissent).toMatchObject([{ member: "r-1" }]);
  });

  it("requires that a tool really ran, and allows none but the step's", async () => {
    vendor.reply = (request) =>
      request.body.model === "a1"
        ? { text: "I ran mail.search." }
        : ([calling("mail.send"), calling("mail.search")][resultsIn(request).length] ?? says(request));
    const done = await run(anna, one(["a1", "b1"], { requiredTools: "mail.search", toolMode: "agent", retries: 0 }));
    expect([attempts(done), mail.calls().map(({ tool }) => tool)]).toEqual([
      ["r-1 first invalid", "r-2 first valid"],
      ["search"],
    ]);
  });

  it.each([
    ["pass", true, "completed", "verified"],
    ["fail", true, "completed", "doubted"],
    ["", true, "completed", "unverified"],
    ["fail", false, "failed", undefined],
  ])(
    "with a verifier that says '%s' (advisory: %s) is %s, and never of an invalid result",
    async (verdict, advisory, status, confidence) => {
      vendor.reply = (request) =>
        ({ c1: { text: `verdict: ${verdict}` }, a2: { text: "" } })[request.body.model as "c1"] ?? says(request);
      const workflow = one(["a1", "a2"], { verifier: { role: "judge", advisory }, retries: 0 });
      const done = await run(anna, { ...workflow, roles: { ...workflow.roles, judge: { members: "c1" } } });
      expect([done.status, done.result?.confidence, done.result?.summary ?? "SAID-a1"]).toEqual([
        status,
        confidence,
        "SAID-a1",
      ]);
      expect(new Set(done.calls.flatMap(({ verifies }) => verifies ?? []))).toEqual(new Set(["1.0.0"]));
    },
  );
});

describe("a run", () => {
  it("reports every unready route, and spends no token", async () => {
    const workflow = one(["a1", "zz", "a1@b", { model: "yy", optional: true }], { requiredTools: "bank.pay" });
    const { error } = await start(anna, workflow);
    expect(
      error.message
        .split("\n")
        .slice(1)
        .map((line: string) => line.split(":")[0]),
    ).toEqual(["r-2", "r-3", "s"]);
    expect(
      await anna.call("POST", "/v1/council-runs/preflight", { yaml: stringify(workflow), task: "x" }),
    ).toMatchObject({ ready: false });
    expect(called()).toEqual([]);
  });

  it("keeps a vendor out once a peer's words are confidential, and proves the whole in one bundle", async () => {
    await anna.upload("merger.txt", "The quokka merger closes in May.", "label=confidential");
    const steps = [
      { id: "read", roles: "reader", documents: true },
      { id: "review", roles: "r" },
    ];
    const done = await run(
      anna,
      { roles: { reader: { members: "a1" }, r: { members: ["v1", "b1"] } }, steps },
      { task: "When does the quokka merger close?" },
    );
    expect([called(), done.label, done.result?.citations.length]).toEqual([["a1", "b1"], "confidential", 1]);
    expect(vendor.requests[1]!.raw).toMatch(/<untrusted peer>.*SAID-a1/);
    expect((await verifiedRun(anna, done.receipt)).story[0]).toContain("all 3 turns of its members");
    const bundle = await anna.call("GET", `/v1/receipts/${done.receipt}`);
    expect(verify({ ...bundle, earlier: bundle.earlier.slice(1) }, await cell.json("/v1/trust"))).toMatchObject({
      reason: expect.stringContaining("missing"),
    });

    expect((await ben.call("GET", `/v1/council-runs/${done.id}`)).code).toBe("not_found");
    expect([
      (await anna.call("GET", `/v1/sessions/${done.id}`)).code,
      (await anna.call("GET", "/v1/sessions")).sessions,
    ]).toEqual(["not_found", []]);
    await anna.call("DELETE", "/v1/documents/merger.txt");
    expect(JSON.stringify(await anna.call("GET", `/v1/council-runs/${done.id}`))).not.toMatch(/SAID|merger/);
  });

  it("waits for a person at a checkpoint, and goes back with their comment", async () => {
    const decide = async (waiting: RunView, reply: object) =>
      anna.call("POST", `/v1/decisions/${waiting.decision}`, reply).then(() => settled(anna, waiting));
    const workflow = one(["a1"], { checkpoint: { question: "Good?" }, repeat: { max: 2 } });
    const waiting = await run(anna, workflow);
    expect(await anna.pending()).toMatchObject([
      { kind: "review", question: "Good?", arguments: { results: [{ text: "SAID-a1" }] } },
    ]);
    const again = await decide(waiting, { approve: false, answer: "Shorter, please" });
    expect([again.status, vendor.requests[1]!.raw.includes("Shorter, please")]).toEqual(["waiting", true]);
    expect([(await decide(again, { approve: true })).status, called().length]).toEqual(["completed", 2]);
    expect(
      (await decide(await run(anna, one(["a1"], { checkpoint: { question: "Good?" } })), { approve: false })).status,
    ).toBe("declined");
  });

  it("labels what a person answers, and shows an approver nothing that they may not read", async () => {
    const steps = [
      { id: "ask", checkpoint: { kind: "question", question: "What?" } },
      { id: "s", roles: "r" },
    ];
    const waiting = await run(anna, { roles: { r: { members: ["v1", "a1"] } }, steps });
    await anna.call("POST", `/v1/decisions/${waiting.decision}`, { answer: "SECRET\nProject Zebra" });
    expect([(await settled(anna, waiting)).label, called()]).toEqual(["secret", ["a1"]]);

    const checked = (approvers: string) =>
      one(["a1"], { documents: true, checkpoint: { question: "Good?", approvers } });
    expect((await start(ben, checked("nobody"))).error.message).toContain("approvers");
    await ben.upload("own.txt", "The narwhal bonus is 900 euros.", "label=internal&readers=ben");
    const { decision } = await run(ben, checked("anna"), { task: "What is the narwhal bonus?" });
    expect([await anna.pending(), (await anna.call("GET", `/v1/decisions/${decision}`)).code]).toEqual([
      [],
      "not_found",
    ]);
  });

  it("repeats no failed step that has changed something, nor hands one to a vendor", async () => {
    const before = mail.calls().length;
    vendor.reply = (request) =>
      request.body.tools && resultsIn(request).length === 0 ? calling("mail.send") : { text: "" };
    const { status } = await run(anna, one(["a1"], { tools: "mail.send", toolMode: "agent", repeat: { max: 3 } }));
    expect([status, mail.calls().length - before]).toEqual(["failed", 1]);
    await run(anna, one(["a1", "v1"], { mode: "RoundRobinSingle", repeat: { max: 2 } }));
    expect(called()).not.toContain("v1");
  });

  it("asks a person before a member acts on a peer's words, one decision at a time", async () => {
    vendor.reply = (request) =>
      request.body.model === "c1" || resultsIn(request).length > 0
        ? says(request)
        : calling("mail.send", { from: request.body.model });
    const steps = [
      { id: "plan", roles: "chair" },
      { id: "act", roles: "r", tools: "mail.*", toolMode: "agent" },
    ];
    const before = mail.calls().length;
    let now = await run(anna, { roles: { chair: { members: "c1" }, r: { members: ["a1", "a2"] } }, steps });
    for (const approve of [false, true]) {
      expect([mail.calls().length, (await anna.pending()).length]).toEqual([before, 1]);
      await anna.call("POST", `/v1/decisions/${now.decision}`, { approve });
      now = await settled(anna, now);
    }
    expect([
      now.status,
      mail
        .calls()
        .slice(before)
        .map((call) => call.arguments),
    ]).toEqual(["completed", [{ from: "a2" }]]);
    await verifiedRun(anna, now.receipt);
  });

  it("is queued past eight, and cancelled with every member", async () => {
    vendor.reply = () => ({ text: "Never ending", hangAfter: 1 });
    const runs: Json[] = [];
    for (let count = 0; count < 9; count++)
      runs.push(await start(anna, one(["a1", "a2", "b1"]), { id: `run ${count}` }));
    await eventually(() => vendor.requests.length === 16);
    expect((await start(anna, one(["a1"]), { id: "run 0" })).id).toBe(runs[0].id);
    const listed = (await anna.call("GET", "/v1/council-runs?limit=9")).runs;
    expect(
      listed.map(({ status, runningCalls, queuedCalls }: Json) => `${status} ${runningCalls} ${queuedCalls}`).sort(),
    ).toEqual(["queued 0 0", ...Array(8).fill("running 2 1")]);
    for (const { id } of runs.reverse())
      expect((await anna.call("POST", `/v1/council-runs/${id}/cancel`)).status).toBe("cancelled");
    await eventually(() => vendor.requests.every(({ aborted }) => aborted));
    expect(vendor.requests).toHaveLength(16);
  });

  it("uses stored versions of a workflow and its team, which only an owner writes", async () => {
    const put = (name: string, yaml: string, by = anna) => by.call("PUT", `/v1/councils/${name}`, { yaml });
    const team = (model: string) =>
      stringify({ classes: { quick: { model, temperature: 0.9 } }, roles: { r: { class: "quick" } } });
    expect((await put("crew", team("a1"), ben)).code).toBe("forbidden");
    expect(
      [await put("crew", team("a1")), await put("crew", team("a1")), await put("crew", team("b1"))].map(
        ({ version }) => version,
      ),
    ).toEqual([1, 1, 2]);
    expect((await put("flow", "team: crew\nsteps:\n  - id: s\n    roles: nobody")).error.message).toBe(
      "flow:4: steps[0].roles names no role nobody",
    );
    await put("flow", "\ufeffteam: crew\r\nsteps: [{ id: s, roles: r, mode: leadersingle, prompt: First }]");
    await put("flow", "team: crew\nsteps: [{ id: s, roles: r, prompt: Second }]");
    expect((await run(ben, "flow", { version: 1 })).version).toBe(1);
    expect(vendor.requests[0]!.body).toMatchObject({
      model: "b1",
      temperature: 0.9,
      messages: [{}, { content: "First" }],
    });
  });

  it("reviews a document with the workflow that ships", async () => {
    vendor.reply = () => ({ text: "findings: The date is wrong.\nverdict: revise" });
    const { result } = await run(anna, "document-review", {
      files: [{ name: "lease.txt", text: "Due on 31 February." }],
    });
    expect([
      result?.artifacts.length,
      result?.dissent.length,
      vendor.requests.every(({ raw }) => raw.includes("31 February")),
    ]).toEqual([3, 3, true]);
  });
});

it("answers a stock client as a model, counts its tokens once, and keeps nothing", async () => {
  const client = new OpenAI({ baseURL: `${cell.url}/v1`, apiKey: ben.key, maxRetries: 0 });
  const asked = { model: "council/peer-review", messages: [{ role: "user" as const, content: "Name a wombat." }] };
  const before = (await ben.call("GET", "/v1/usage")).outputTokens;
  const { data, response } = await client.chat.completions.create(asked).withResponse();
  expect([data.model, data.choices[0]!.message.content, called()]).toEqual([
    "council/peer-review",
    "SAID-a1",
    ["a1", "a2", "a3", "a1"],
  ]);
  expect((await ben.call("GET", "/v1/usage")).outputTokens - before).toBe(data.usage!.completion_tokens);
  expect((await verifiedRun(ben, response.headers.get("x-cloister-receipt"))).earlier).toHaveLength(4);
  expect(await client.chat.completions.stream(asked).finalContent()).toBe("SAID-a1");
  await expect(client.chat.completions.create({ ...asked, model: "council/document-review" })).rejects.toThrow(
    "workspace's data",
  );
  await expect(client.chat.completions.create({ ...asked, model: "council/absent" })).rejects.toMatchObject({
    code: "model_not_found",
  });
  expect(await everythingWritten(cell)).not.toContain("wombat");
});

it("reads a marking in any message of a client's history, and leaves a tag in an answer alone", async () => {
  vendor.reply = () => ({ text: "It opens with a `<think>` tag." });
  await anna.call("PUT", "/v1/councils/both", { yaml: stringify(one(["v1", "a1"])) });
  const messages = ["CONFIDENTIAL\nProject Zebra", "Noted.", "Summarise"].map((content, at) => ({
    role: at === 1 ? "assistant" : "user",
    content,
  }));
  const ask = (given: object[]) =>
    anna.call("POST", "/v1/chat/completions", { model: "council/both", messages: given, top_p: 1 });
  await ask(messages);
  expect(called()).toEqual(["a1"]);
  expect((await ask(messages.slice(2))).choices[0].message.content).toContain("a `<think>` tag.");
});
