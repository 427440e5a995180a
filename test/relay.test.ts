import { readFile, writeFile } from "node:fs/promises";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { eventually, legal, startCell, type TestCell } from "./support/cell.ts";
import { type FakeVendor, lastUserText, startFakeVendor } from "./support/fake-vendor.ts";
import { eventsIn, everythingWritten, noticeIn, user, verifiedReceipt } from "./support/receipts.ts";

const path = "/v1/chat/completions";
const email = "zanzibar.quokka@example.org";
const short = { model: "frontier", max_tokens: 4, reasoning_effort: "high" };
let cell: TestCell;
let vendor: FakeVendor;
let abroad: FakeVendor;
let hosted: FakeVendor;

beforeAll(async () => {
  [vendor, abroad, hosted] = await Promise.all([startFakeVendor(), startFakeVendor(), startFakeVendor()]);
  const patient = { retries: 0, circuit: { failures: 1000 } };
  const providers = [
    {
      name: "vendor",
      kind: "openai",
      url: vendor.url,
      apiKeyEnv: "VENDOR_KEY",
      region: "eu",
      clearance: "internal",
      ...patient,
    },
    { name: "abroad", kind: "anthropic", url: abroad.url, region: "us", clearance: "secret" },
    { name: "vllm", kind: "openai", url: hosted.url, selfHosted: true },
  ];
  const models = [
    { name: "frontier", provider: "vendor", id: "gpt-5", price: { input: 2, output: 10 } },
    { name: "overseas", provider: "abroad", price: { input: 1 } },
    { name: "small", sequences: 1, contextTokens: 512 },
    { name: "big", provider: "vllm", accepts: ["text", "image"] },
    { name: "vectors", provider: "vendor", purpose: "embedding", price: { input: 1 } },
  ];
  const full = { ...legal, tier: "full" };
  const workspaces = [
    full,
    { ...full, id: "thrifty", budget: { tokensPerDay: 1000, requestsPerMinute: 1000 } },
    { ...full, id: "crashing", budget: { tokensPerDay: 9000 } },
  ];
  const config = { cell: { tier: "full" }, providers, models, inference: { threads: 1 } };
  cell = await startCell({
    models: { small: "tiny" },
    cell: config,
    policy: { workspaces },
    env: { VENDOR_KEY: "vendor-key" },
  });
});

beforeEach(() => {
  vendor.requests.length = 0;
  vendor.reply = (request) => ({ text: lastUserText(request), chunkChars: 1, usage: { input: 40, output: 60 } });
});

afterAll(() => Promise.all([cell.stop(), vendor.close(), abroad.close(), hosted.close()]));

const where = ({ headers }: Response) => [headers.get("x-cloister-route"), headers.get("x-cloister-degraded")];
const textOf = (stream: string) =>
  eventsIn(stream)
    .map(({ choices }) => choices?.[0]?.delta.content ?? "")
    .join("");

describe("a relay", () => {
  it("sends aliases, restores them in the stream, and records the count and the cost", async () => {
    const prompt = `Tell Mrs Ingrid Halvorsen at ${email} that <PERSON_1> is a placeholder 😀`;
    const response = await cell.post(path, user(prompt, { model: "frontier", stream: true }));
    expect([textOf(await response.text()), ...where(response)]).toEqual([prompt, "relay", null]);
    expect(vendor.requests).toMatchObject([
      { headers: { authorization: "Bearer vendor-key" }, body: { model: "gpt-5" } },
    ]);
    expect(lastUserText(vendor.requests[0]!)).toBe(
      "Tell Mrs <PERSON_2> at <EMAIL_1> that <PERSON_1> is a placeholder 😀",
    );
    expect(await verifiedReceipt(cell, response)).toMatchObject({
      costMicros: 680,
      decisions: [{ attempts: [{ redactions: { PERSON: 1, EMAIL: 1 } }] }],
    });
    expect(await cell.json("/v1/usage?model=frontier")).toMatchObject({ cost: 0.00068 });
  });

  it("aliases what is embedded", async () => {
    expect(where(await cell.post("/v1/embeddings", { input: [`Ask ${email}`] }))).toEqual(["relay", null]);
    expect(vendor.requests[0]?.body.input).toEqual(["Ask <EMAIL_1>"]);
  });

  it("drops to the real local model for a confidential turn", async () => {
    const response = await cell.post(path, user("CONFIDENTIAL\nHello", short));
    expect([((await response.json()) as { model: string }).model, ...where(response), vendor.requests]).toEqual([
      "small",
      "local",
      "true",
      [],
    ]);
    const refused = await cell.post(path, user("Hello", short), {
      "x-cloister-label": "secret",
      "x-cloister-degrade": "never",
    });
    expect(await noticeIn(refused)).toMatchObject({ status: 403, code: "classification_refused" });
  });

  it("fails over past a provider outside the pin, without trying it", async () => {
    vendor.reply = () => ({ status: 503, body: email });
    const response = await cell.post(path, user("Hello", { max_tokens: 4 }));
    expect([...where(response), abroad.requests]).toEqual(["local", "true", []]);
    expect(await verifiedReceipt(cell, response)).toMatchObject({
      decisions: [{ attempts: [{ result: "model_unavailable" }, { model: "small" }] }],
    });
  });

  it.each([400, 401])("does not hide a vendor's %i behind a local answer", async (status) => {
    vendor.reply = () => ({ status, body: { error: { message: email } } });
    const response = await cell.post(path, user("Hello", short));
    expect([response.ok, ...where(response)]).toEqual([false, "relay", null]);
  });

  it("ends with a notice when the vendor dies after tokens were shown", async () => {
    vendor.reply = () => ({ text: "One two three", dieAfter: 2 });
    const stream = await (await cell.post(path, user("Hello", { model: "frontier", stream: true }))).text();
    expect([textOf(stream), eventsIn(stream).at(-1).error.code]).toEqual(["One two ", "model_unavailable"]);
  });

  it("cancels the vendor when the client hangs up, and counts the tokens so far", async () => {
    vendor.reply = () => ({ text: "One two three four five", hangAfter: 4 });
    const controller = new AbortController();
    const response = await cell.post(path, user("Hello", { model: "frontier", stream: true }), {}, controller.signal);
    controller.abort();
    await eventually(
      async () =>
        vendor.requests[0]?.aborted &&
        (await cell.get(`/v1/receipts/${response.headers.get("x-cloister-receipt")}`)).ok,
    );
    const { outcome, usage } = await verifiedReceipt(cell, response);
    expect([outcome, usage.inputTokens > 0, usage.outputTokens > 0]).toEqual(["aborted", true, true]);
  });
});

it("counts a self-hosted runtime as local, and lets it fetch nothing", async () => {
  expect(where(await cell.post(path, user(`SECRET\n${email}`, { model: "big" })))).toEqual(["local", null]);
  expect(hosted.requests[0]?.raw).toContain(email);
  const linked = await cell.post(
    path,
    user([{ type: "image_url", image_url: { url: `${vendor.url}/a.png` } }], { model: "big" }),
  );
  expect([(await noticeIn(linked)).code, hosted.requests.length]).toEqual(["unsupported_attachment", 1]);
});

it("lists and explains what a workspace may use", async () => {
  expect((await cell.json("/v1/models")).data.map(({ id }: { id: string }) => id)).toEqual([
    "frontier",
    "small",
    "big",
    "vectors",
    "auto",
  ]);
  const why = (...more: string[]) => cell.run(["why", "--user", "ben", "--workspace", "legal", ...more]);
  expect((await why()).stdout).toMatch(
    /go to frontier, by relay.*If that fails, to small.*provider of overseas is in us/s,
  );
  expect(await why("--label", "secret")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("the asker is cleared up to internal"),
  });
});

it("holds a budget against fifty calls, and across a crash", async () => {
  const [thrifty, crashing] = (await Promise.all(["thrifty", "crashing"].map((id) => cell.createKey("anna", id)))) as [
    string,
    string,
  ];
  const spend = (key = thrifty, more = {}) =>
    cell.post(path, user("Hello", { model: "frontier", max_tokens: 60, ...more }), { authorization: `Bearer ${key}` });
  const responses = await Promise.all(Array.from({ length: 50 }, () => spend()));
  expect(responses.filter(({ ok }) => ok).length).toBe(vendor.requests.length);
  expect(await cell.json("/v1/usage", thrifty)).toMatchObject({ turns: 9, inputTokens: 360, outputTokens: 540 });

  vendor.reply = () => ({ text: "One two", hangAfter: 1 });
  await spend(crashing, { stream: true, max_tokens: 5000 });
  await cell.signal("SIGKILL");
  await cell.start();
  const refused = await spend();
  expect(await noticeIn(refused)).toMatchObject({ status: 429, code: "usage_limit" });
  expect(Object.fromEntries(refused.headers)).toMatchObject({
    "x-ratelimit-remaining-tokens": "100",
    "x-ratelimit-limit-requests": "1000",
    "retry-after": expect.any(String),
  });
  expect(await verifiedReceipt(cell, refused, thrifty)).toMatchObject({ outcome: "refused" });
  expect((await spend(crashing, { max_tokens: 5000 })).status).toBe(429);
});

it("keeps content and the vendor's key out of all that it wrote", async () => {
  expect(await everythingWritten(cell)).not.toMatch(/quokka|Halvorsen|vendor-key/);
});

it("reads no vendor key and builds no adapter once the cell is sovereign", async () => {
  await cell.signal("SIGTERM");
  const full = (await readFile(cell.config, "utf8")).replace("VENDOR_KEY", "UNSET_KEY");
  await writeFile(cell.config, full);
  expect(await cell.run(["serve"])).toMatchObject({ status: 2, stderr: expect.stringContaining("UNSET_KEY") });
  await writeFile(cell.config, full.replace("tier: full", "tier: sovereign"));
  await cell.start();
  expect([...where(await cell.post(path, user("Hello", short))), vendor.requests]).toEqual(["local", "true", []]);
});
