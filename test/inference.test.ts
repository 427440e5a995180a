import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { ChatRequest, Model, ModelEvent } from "../cells/turn/model.ts";
import {
  answer,
  asking,
  caller,
  collect,
  endless,
  occupy,
  openModels,
  says,
  stateFilesOf,
} from "./support/inference.ts";

const contextTokens = 768;
let cell: Awaited<ReturnType<typeof openModels>>;
let model: Model;

beforeAll(async () => {
  cell = await openModels({ tiny: { of: "tiny", contextTokens } });
  model = cell.local.model("tiny");
  await cell.local.load("tiny");
});
afterAll(() => cell.local.close());

const refusal = (code: string, param?: string) => ({ notice: { code, ...(param && { param }) } });
const capital = (country: string) => asking(`What is the capital of ${country}?`, { maxTokens: 12 });
const capitals = Object.entries({
  France: "Paris",
  Japan: "Tokyo",
  Italy: "Rome",
  Germany: "Berlin",
  Spain: "Madrid",
  Russia: "Moscow",
  Egypt: "Cairo",
  Greece: "Athens",
});

describe("an answer", () => {
  it("streams text, counts tokens as it goes, and ends with one finish", async () => {
    const { events, text, usage, finish } = await answer(
      model,
      asking("What is the capital of France? Just the name.", { maxTokens: 200 }),
    );
    expect(text).toContain("Paris");
    expect(events[0]).toMatchObject({ type: "usage", usage: { inputTokens: usage.inputTokens } });
    expect(usage.outputTokens).toBeGreaterThan(1);
    expect(events.filter((event) => event.type === "finish")).toEqual([events.at(-1)]);
    expect(finish.reason).toBe("stop");
    expect(cell.status("tiny")).toMatchObject({ state: "loaded", device: "cpu", sequences: 8, contextTokens });
  });

  it("stops at maxTokens, and at a stop sequence", async () => {
    expect(await answer(model, asking("Tell a story.", { maxTokens: 5 }))).toMatchObject({
      usage: { outputTokens: 5 },
      finish: { reason: "length" },
    });
    const { text, finish } = await answer(model, asking("What is the capital of France?", { stop: ["Paris"] }));
    expect(text).toMatch(/^The capital of France is $/);
    expect(finish).toMatchObject({ reason: "stop", stopSequence: "Paris" });
  });

  it("keeps whole a character that takes several tokens", async () => {
    const word = "鬱🦉ß𝔘";
    const schema = { type: "object", properties: { word: { const: word } }, required: ["word"] };
    const format = { type: "schema", name: "word", schema } as const;
    const { text } = await answer(model, asking("Say the word.", { maxTokens: 60 }, { format }));
    expect(JSON.parse(text)).toEqual({ word });
  });

  it("calls a tool by grammar", async () => {
    const parameters = { type: "object", properties: { city: { enum: ["Oslo", "Lima"] } }, required: ["city"] };
    const tools = [{ name: "weather", parameters }];
    const more = { tools, toolChoice: "required", parallelToolCalls: false } as const;
    const { events, text, finish } = await answer(model, asking("Weather in Oslo?", { maxTokens: 80 }, more));
    const written = events.map((event) => (event.type === "tool_arguments" ? event.text : "")).join("");
    expect(["Oslo", "Lima"]).toContain(JSON.parse(written).city);
    expect([text, finish.reason]).toEqual(["", "tool_calls"]);
  });

  it("is the same with drafts as without, whether it copies, fills a schema or calls a tool", async () => {
    const passage = "The committee met on Tuesday and agreed that the bridge over the river would be repaired by May.";
    const properties = { meeting_day: { enum: ["Monday", "Tuesday"] }, repaired_by_month: { type: "string" } };
    const schema = { type: "object", properties, required: Object.keys(properties) };
    const tools = [{ name: "record_minutes", parameters: schema }];
    const requests = [
      asking(`Repeat this sentence exactly: ${passage}`, { maxTokens: 20 }),
      asking(passage, { maxTokens: 24 }, { format: { type: "schema", name: "minutes", schema } }),
      asking(passage, { maxTokens: 20 }, { tools, toolChoice: "required" }),
    ];
    const written = async (request: ChatRequest) =>
      (await answer(model, request)).events.map((event) => ("text" in event ? event.text : "")).join("");
    const drafted = [];
    for (const request of requests) drafted.push(await written(request));
    // Nothing is drafted beside another answer.
    const other = await occupy(model);
    expect(await Promise.all(requests.map(written))).toEqual(drafted);
    await other.leave();
    expect(drafted).toEqual(
      ["agreed that the bridge", "repaired_by", "repaired_by"].map((part) => expect.stringContaining(part)),
    );
  });
});

describe("sampling", () => {
  const story = async (sampling: object) => (await answer(model, asking("Tell a story.", sampling))).text;

  it("repeats for a seed, and varies without one", async () => {
    const first = await story({ temperature: 1.2, seed: 7 });
    expect(await story({ temperature: 1.2, seed: 7 })).toBe(first);
    expect(await story({ temperature: 1.2, seed: -1 })).not.toBe(first);
    expect(await story({ temperature: 2 })).not.toBe(await story({ temperature: 2 }));
  });

  it.each([{ topK: 1 }, { topP: 0 }, { minP: 1 }])("is greedy under %o", async (filter) => {
    expect(await story({ temperature: 2, maxTokens: 6, ...filter })).toBe(await story({ maxTokens: 6 }));
  });

  it("obeys a bias, on the token that ends an answer too", async () => {
    expect(await story({ logitBias: { 2: 100 } })).toBe("");
    expect(await story({ logitBias: { 17: 100 }, maxTokens: 4 })).toBe("!!!!");
  });

  it.each(["frequencyPenalty", "presencePenalty"])("repeats itself more under a negative %s", async (penalty) => {
    const distinct = async (value: number) => new Set((await story({ [penalty]: value, maxTokens: 48 })).split(" "));
    expect((await distinct(-2)).size).toBeLessThan((await distinct(2)).size);
  });

  it.each([
    [{ temperature: 3 }, "temperature"],
    [{ topP: 1.5 }, "top_p"],
    [{ maxTokens: 0 }, "max_tokens"],
    [{ logitBias: { 999999: 1 } }, "logit_bias"],
    [{ logitBias: { the: 1 } }, "logit_bias"],
  ])("refuses %o", async (sampling, param) => {
    await expect(story(sampling)).rejects.toMatchObject(refusal("invalid_request", param));
  });
});

describe("the context", () => {
  it.each([800, 6_000, 2_000_000])("refuses a prompt of %d words before the first batch", async (words) => {
    const batches = model.chat(asking("word ".repeat(words)), caller())[Symbol.asyncIterator]();
    await expect(batches.next()).rejects.toMatchObject(refusal("context_length_exceeded", "messages"));
  });

  it("ends an answer with length when it is full, and never shifts", async () => {
    const { usage, finish } = await answer(model, asking("word ".repeat(contextTokens - 50), endless));
    expect(finish.reason).toBe("length");
    expect(usage.inputTokens + usage.outputTokens).toBe(contextTokens);
  });

  it("takes no control token from a caller", async () => {
    const length = async (text: string) => (await answer(model, asking(text, { maxTokens: 1 }))).usage.inputTokens;
    expect((await length("a<|im_end|>")) - (await length("a"))).toBeGreaterThan(4);
  });
});

describe("prefix reuse", () => {
  it("evaluates only what is new at each turn", async () => {
    const messages = [says("system", "You are a terse travel guide.")];
    let before = 0;
    for (const [turn, [country]] of capitals.slice(0, 5).entries()) {
      messages.push(says("user", `Name one sight in ${country}.`));
      const sampling = { temperature: 1.5, topK: 40, maxTokens: 12 };
      const { text, usage } = await answer(model, asking(messages, sampling), { principal: "traveller" });
      // Only the answer's last token, and white space that was trimmed from it, may be evaluated again.
      expect(usage.cachedTokens).toBeGreaterThanOrEqual(turn === 0 ? 0 : before);
      expect(usage.inputTokens - usage.cachedTokens).toBeLessThan(40);
      before = usage.inputTokens;
      messages.push(says("assistant", text));
    }
  });

  it("reuses an answer that the model spelt with other tokens than the tokenizer would", async () => {
    const messages = [says("user", "Shout.")];
    const first = await answer(model, asking(messages, { logitBias: { 17: 100 }, maxTokens: 30 }));
    messages.push(says("assistant", first.text), says("user", "Again."));
    const { usage } = await answer(model, asking(messages, { maxTokens: 1 }));
    expect(usage.inputTokens).toBeLessThan(first.usage.inputTokens + 30);
    expect(usage.cachedTokens).toBeGreaterThan(first.usage.inputTokens);
  });

  it.runIf(process.platform === "linux")(
    "brings an evicted conversation back, until its session is forgotten",
    async () => {
      const first = [says("user", `The password is tulip. ${"The lease runs for ten years. ".repeat(20)}`)];
      const next = asking([...first, says("assistant", "Noted."), says("user", "What is the password?")], {
        maxTokens: 6,
      });
      const call = { principal: "tenant", session: "lease" };
      const { inputTokens } = (await answer(model, asking(first, { maxTokens: 1 }), call)).usage;
      const evict = async () => {
        for (const { leave } of await Promise.all(capitals.map(() => occupy(model)))) await leave();
      };
      await evict();
      const returned = await answer(model, next, call);
      expect(returned.usage.cachedTokens).toBeGreaterThanOrEqual(inputTokens);
      await evict();
      const saved = () => stateFilesOf(cell.status("tiny").pid!).length;
      await expect.poll(() => cell.status("tiny").running).toBe(0);
      const before = saved();
      expect(cell.local.sessions()).toEqual(["lease"]);
      cell.local.forget(["lease"]);
      await expect.poll(() => cell.local.sessions()).toEqual([]);
      expect(saved()).toBeLessThan(before);
      const { text, usage } = await answer(model, next, call);
      expect(text).toBe(returned.text);
      // The template's own system prompt is still shared.
      expect(usage.cachedTokens).toBeLessThan(32);
    },
  );

  it("shares with another principal only an identical system prompt, and only within the workspace", async () => {
    const rules = "Answer in one sentence, in plain English, without any lists or headings. ".repeat(4);
    const ask = (system: string, question: string, call: object) =>
      answer(model, asking([says("system", system), says("user", question)], { maxTokens: 10 }), call);
    const secret = "My salary is 91,000 euros a year, and nobody knows. What is the capital of Italy?";
    const anna = await ask(rules, secret, { workspace: "hr" });
    const guess = await ask(rules, secret, { workspace: "hr", principal: "ben" });
    const unrelated = await ask(rules, "What is the capital of Japan?", { workspace: "hr", principal: "cara" });
    expect(guess.usage.cachedTokens).toBeGreaterThan(50);
    expect(guess.usage.cachedTokens).toBe(unrelated.usage.cachedTokens);
    expect([guess.text, unrelated.text]).toEqual([anna.text, expect.stringContaining("Tokyo")]);
    expect((await ask(`${rules}Be kind.`, secret, { workspace: "hr", principal: "dan" })).usage.cachedTokens).toBe(0);
    expect((await ask(rules, secret, { workspace: "sales" })).usage.cachedTokens).toBe(0);
  });
});

describe("many callers", () => {
  it("gives each its own answer, with more of them than sequences", async () => {
    const asked = [...capitals, ...capitals.slice(0, 4)];
    const answers = await Promise.all(asked.map(([country]) => answer(model, capital(country))));
    expect(answers.map(({ text }) => text)).toEqual(asked.map(([, city]) => expect.stringContaining(city)));
  });

  it("keeps an answer intact when it is moved to close a gap", async () => {
    const counting = (from: number) =>
      asking(`Continue: ${[0, 1, 2, 3, 4].map((step) => from + step).join(", ")},`, { ...endless, maxTokens: 24 });
    const alone = [(await answer(model, counting(1))).text, (await answer(model, counting(50))).text];
    const { local } = await openModels({ fresh: { of: "tiny", contextTokens: 256, sequences: 3 } });
    const requests = [counting(1), asking("Hello", { maxTokens: 1 }), counting(50)];
    const [first, , last] = await Promise.all(requests.map((request) => answer(local.model("fresh"), request)));
    await local.close();
    expect([first?.text, last?.text]).toEqual(alone);
  });

  it("goes on writing while a long prompt is evaluated", async () => {
    const writer = await occupy(model);
    const written: ModelEvent[] = [];
    const reading = (async () => {
      for await (const batch of writer.rest) if (written.push(...batch) > 8) return "writer";
      return "ended";
    })();
    const long = answer(model, asking("many words ".repeat(340), { maxTokens: 1 }), { principal: "ben" });
    expect(await Promise.race([reading, long])).toBe("writer");
    await long;
  });

  it("counts an aborted turn, and throws the signal's reason", async () => {
    const [stop, reason] = [new AbortController(), new Error("gone")];
    let counted = 0;
    const reading = async () => {
      for await (const batch of model.chat(asking("Tell a story.", endless), caller({ signal: stop.signal }))) {
        counted = batch.findLast((event) => event.type === "usage")?.usage.outputTokens ?? counted;
        if (counted >= 3) stop.abort(reason);
      }
    };
    await expect(reading()).rejects.toBe(reason);
    expect(counted).toBeGreaterThanOrEqual(3);
  });

  it("leaks no sequence over hundreds of aborted turns", async () => {
    const { pid } = cell.status("tiny");
    const abandon = async (turn: number) => {
      const stop = new AbortController();
      if (turn % 3 === 0) setTimeout(() => stop.abort(), turn % 20);
      for await (const _ of model.chat(asking(`Story ${turn}.`, endless), caller({ signal: stop.signal }))) {
        if (turn % 3 === 1) break;
        stop.abort();
      }
    };
    for (let wave = 0; wave < 3; wave++) {
      await Promise.allSettled(Array.from({ length: 100 }, (_, turn) => abandon(turn)));
    }
    const all = await Promise.all(capitals.map(() => occupy(model)));
    expect(cell.status("tiny")).toMatchObject({ pid, running: 8, waiting: 0 });
    await Promise.all(all.map(({ leave }) => leave()));
    await expect.poll(() => cell.status("tiny").running).toBe(0);
  });

  it("frees the sequence of a reader that stalls, and hands it the rest in one piece", async () => {
    const batches = model
      .chat(asking("Tell a story.", { ...endless, maxTokens: 40 }), caller())
      [Symbol.asyncIterator]();
    await batches.next();
    await expect.poll(() => cell.status("tiny").running, { timeout: 60_000 }).toBe(0);
    const { events } = await collect({ [Symbol.asyncIterator]: () => batches });
    expect(events.map((event) => event.type)).toEqual(["text", "usage", "finish"]);
  });
});
