import { inspect } from "node:util";
import { describe, expect, it, vi } from "vitest";
import type { ModelEvent } from "../cells/turn/model.ts";
import { Circuit } from "../services/egress/circuit.ts";
import { Exchange } from "../services/egress/exchange.ts";
import { Outage, outageOf } from "../services/egress/failures.ts";
import { ask, begin, cleared, door, egressOf, key, stream } from "./support/fake-vendor/door.ts";

const unavailable = { notice: { code: "model_unavailable" }, final: false };
const text = "one two six ten and more";
const piece = { choices: [{ delta: { content: "Hi" } }] };
const eventually = (check: () => void) => vi.waitFor(check, { timeout: 10_000, interval: 5 });

describe("statuses", () => {
  it.each([408, 429, 500, 529])("%i lets the route go on, and its body is kept nowhere", async (status) => {
    const { vendor, model } = await door();
    vendor.reply = () => ({ status, body: { error: { message: "anna@example.com" } } });
    const error = await ask(model).catch((thrown) => thrown);
    expect(error).toMatchObject(unavailable);
    expect(inspect(error)).not.toContain("anna@");
  });

  it.each([
    [400, { error: { message: "Too much", code: "context_length_exceeded" } }, "context_length_exceeded", "Too much"],
    [400, { error: { message: "prompt is too long: 9 > 8" } }, "context_length_exceeded", "9 > 8"],
    [422, { message: `Bad ${key} ${"x".repeat(9000)}` }, "invalid_request", "Bad [key]"],
    [400, "<html>", "invalid_request", "status 400"],
    [401, { error: { message: `Incorrect: ${key}` } }, "model_unavailable", "key or account"],
    [400, [{ error: { message: "API key not valid" } }], "model_unavailable", "key or account"],
    [404, { error: "no such thing" }, "model_unavailable", "does not know this model"],
  ])("a rejection is final, and never opens the circuit: case %#", async (status, body, code, words) => {
    const { vendor, model, circuits } = await door({ retries: 3, circuit: { failures: 1 } });
    vendor.reply = () => ({ status, body });
    const error = await ask(model).catch((thrown) => thrown);
    expect(error).toMatchObject({ notice: { code, message: expect.stringContaining(words) }, final: true });
    expect(error.message).not.toContain(key);
    expect(error.message.length).toBeLessThan(600);
    expect([vendor.requests.length, circuits]).toEqual([1, []]);
  });

  it("never follows a redirect", async () => {
    const [{ vendor, model }, other] = [await door({ retries: 3 }), await door()];
    vendor.reply = () => ({ status: 307, headers: { location: `${other.vendor.url}/chat/completions` } });
    await expect(ask(model)).rejects.toMatchObject(unavailable);
    expect([vendor.requests.length, other.vendor.requests.length]).toEqual([1, 0]);
  });

  it("retries as often as it is told to", async () => {
    const { vendor, model } = await door({ retries: 2 });
    vendor.reply = () => (vendor.requests.length < 6 ? { status: 429, headers: { "retry-after": "0" } } : { text });
    await expect(ask(model)).rejects.toMatchObject(unavailable);
    expect(vendor.requests).toHaveLength(3);
    expect((await ask(model)).text).toBe(text);
  });

  it("stays away after a long Retry-After", async () => {
    const { vendor, model, circuits } = await door({ retries: 2 });
    vendor.reply = () => ({ status: 429, headers: { "retry-after": new Date(Date.now() + 600_000).toUTCString() } });
    await expect(ask(model)).rejects.toMatchObject(unavailable);
    await expect(ask(model)).rejects.toMatchObject(unavailable);
    expect([vendor.requests.length, circuits]).toEqual([1, ["p open"]]);
  });
});

describe.each(["openai", "anthropic"])("broken %s answers", (kind) => {
  it("yields nothing before a failure that precedes the first token", async () => {
    const { vendor, model } = await door({ kind });
    vendor.reply = () => ({ text, dieAfter: 0 });
    await expect(begin(model)[Symbol.asyncIterator]().next()).rejects.toMatchObject(unavailable);
  });

  it("counts what was shown, and never splices a second answer on", async () => {
    const { vendor, model } = await door({ kind, retries: 3 });
    vendor.reply = () => ({ text, dieAfter: 2 });
    const events: ModelEvent[] = [];
    const reading = async () => {
      for await (const batch of begin(model)) events.push(...batch);
    };
    await expect(reading()).rejects.toMatchObject(unavailable);
    expect(events).toMatchObject([{ text: "one two " }, { usage: { outputTokens: 2 } }]);
    expect(vendor.requests).toHaveLength(1);
  });

  it.each([
    stream(piece),
    stream(piece, "[DONE]"),
    stream(piece, { type: "error", error: { message: "anna@example.com" } }),
    stream("anna@example.com"),
    { status: 200, body: "anna@example.com" },
    { status: 200, body: {} },
  ])("fails on a malformed one without quoting it: case %#", async (reply) => {
    const { vendor, model } = await door({ kind });
    vendor.reply = () => reply;
    const error = await ask(model).catch((thrown) => thrown);
    expect(error).toMatchObject(unavailable);
    expect(inspect(error)).not.toContain("anna@");
  });

  it("cancels the provider's work on an abort or an early return", async () => {
    const { vendor, model, circuits } = await door({ kind, circuit: { failures: 1 } });
    vendor.reply = () => ({ text, hangAfter: 1 });
    const [reason, midway, waiting] = [new Error("gone"), new AbortController(), new AbortController()];
    const batches = begin(model, {}, { signal: midway.signal })[Symbol.asyncIterator]();
    await batches.next();
    midway.abort(reason);
    await expect(batches.next()).rejects.toBe(reason);

    for await (const _ of begin(model)) break;

    const whole = ask(model, {}, { signal: waiting.signal, streamed: false });
    await eventually(() => expect(vendor.requests).toHaveLength(3));
    waiting.abort(reason);
    await expect(whole).rejects.toBe(reason);
    await expect(ask(model, {}, { signal: waiting.signal })).rejects.toBe(reason);
    await eventually(() => expect(vendor.requests.map(({ aborted }) => aborted)).toEqual([true, true, true]));
    expect(circuits).toEqual([]);
  });
});

describe("limits", () => {
  it.each([
    [{ firstByteMs: 1 }, false],
    [{ idleMs: 1 }, true],
    [{ totalMs: 1 }, true],
  ])("times out with %j", async (timeouts, streamed) => {
    const { vendor, model } = await door({ timeouts });
    vendor.reply = () => new Promise((reply) => setTimeout(reply, 5, { text, hangAfter: 1 }));
    await expect(ask(model, {}, { streamed })).rejects.toMatchObject({
      ...unavailable,
      message: expect.stringContaining("timed out"),
    });
  });

  it.each([true, false])("stops at maxAnswerBytes (streamed: %s)", async (streamed) => {
    const { vendor, model } = await door({ maxAnswerBytes: 2000 });
    vendor.reply = () => ({ text: text.repeat(200) });
    await expect(ask(model, {}, { streamed })).rejects.toThrow("larger than");
  });

  it("pauses the socket while its reader is behind, and rejoins a split character", async () => {
    const exchange = new Exchange(new AbortController().signal, 2 ** 20, 60_000);
    const controller = { aborted: false, paused: false, reason: null, abort: vi.fn(), pause: vi.fn(), resume: vi.fn() };
    exchange.onRequestStart(controller);
    exchange.onResponseData(controller, Buffer.from("é").subarray(0, 1));
    expect([await exchange.read(), controller.pause.mock.calls]).toEqual(["", []]);
    controller.resume.mockClear();
    exchange.onResponseData(controller, Buffer.from("é".repeat(2 ** 16)).subarray(1));
    expect([controller.pause.mock.calls.length, controller.resume.mock.calls.length]).toEqual([1, 0]);
    expect(await exchange.read()).toBe("é".repeat(2 ** 16));
    expect(controller.resume).toHaveBeenCalledOnce();
  });

  it.each([true, false])("carries a long answer to a slow reader (streamed: %s)", async (streamed) => {
    const { vendor, model } = await door();
    const long = "é🙂 word".repeat(60_000);
    vendor.reply = () => ({ text: long, chunkChars: 200 });
    let read = "";
    for await (const batch of begin(model, {}, { streamed })) {
      read += batch.map((event) => (event.type === "text" ? event.text : "")).join("");
      await new Promise((resume) => setTimeout(resume, 2));
    }
    expect(read === long).toBe(true);
  });
});

describe("the circuit", () => {
  it("opens on failures in a row, and closes when the provider answers again", async () => {
    const { vendor, model, circuits } = await door({ circuit: { failures: 2, openMs: 1 } });
    vendor.reply = () => ({ text, dieAfter: 1 });
    await ask(model).catch(() => {});
    expect(circuits).toEqual([]);
    await ask(model).catch(() => {});
    expect(circuits).toEqual(["p open"]);
    vendor.reply = () => ({ text });
    await vi.waitFor(() => ask(model), 10_000);
    expect(circuits).toEqual(["p open", "p closed"]);
  });

  it("lets one trial through, and bounds a Retry-After", () => {
    let now = 0;
    const circuit = new Circuit({ failures: 1, openMs: 100 }, vi.fn(), () => now);
    const admitsAt = (time: number) => {
      now = time;
      try {
        circuit.admit();
        return true;
      } catch {
        return false;
      }
    };
    circuit.failed(new Outage("failed"));
    expect([99, 100, 101].map(admitsAt)).toEqual([false, true, false]);
    circuit.failed(new Error("the trial's caller left"));
    expect(admitsAt(102)).toBe(true);
    circuit.failed(outageOf(429, { "retry-after": "86400" }));
    circuit.succeeded();
    expect([60_101, 60_102].map(admitsAt)).toEqual([false, true]);
  });
});

describe("Presidio", () => {
  const presidio = { kind: "presidio", selfHosted: true };
  const signal = new AbortController().signal;

  it("gives UTF-16 spans of the kinds that are hidden", async () => {
    const { vendor, egress } = await door();
    expect(() => egress.analyzer("p")).toThrow("no presidio provider");
    const analyze = await analyzerAt(vendor.url);
    const body = [
      { entity_type: "PERSON", start: 2, end: 6 },
      { entity_type: "LOCATION", start: 10, end: 14 },
      { entity_type: "US_SSN", start: 15, end: 16 },
    ];
    vendor.reply = () => ({ status: 200, body });
    expect(await analyze(cleared({ texts: [" ", "🙂 Anna in Bonn 1"], language: "de" }), signal)).toEqual([
      [],
      [
        { start: 3, end: 7, type: "PERSON" },
        { start: 16, end: 17, type: "NATIONAL_ID" },
      ],
    ]);
    expect(vendor.requests).toMatchObject([{ path: "/v1/analyze", body: { language: "de" } }]);
  });

  it.each([
    { status: 500 },
    { status: 400, body: { error: "Anna" } },
    { status: 200, body: {} },
    { status: 200, body: [{ entity_type: "PERSON", start: 0, end: 99 }] },
  ])("refuses on any failure: case %#", async (reply) => {
    const { vendor } = await door();
    vendor.reply = () => reply;
    const analysis = (await analyzerAt(vendor.url))(cleared({ texts: ["Anna"], language: "en" }), signal);
    await expect(analysis).rejects.toMatchObject({ notice: { code: "internal" }, final: true });
  });

  async function analyzerAt(url: string) {
    return (await egressOf([{ ...presidio, url }])).egress.analyzer("p");
  }
});
