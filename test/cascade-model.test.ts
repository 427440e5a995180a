import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { Person } from "./support/assistant.ts";
import { legal, writeCell } from "./support/cell.ts";
import { user, verifiedReceipt } from "./support/receipts.ts";

const limits = { contextTokens: 1024, sequences: 1 };
const cell = await writeCell({
  models: { first: "tiny", second: "tiny" },
  policy: { workspaces: [{ ...legal, assistant: { answerTokens: 16 } }] },
  cell: {
    models: ["first", "second"].map((name) => ({ name, ...limits })),
    cascade: [
      { model: "first", threshold: 0.999 },
      { model: "second", threshold: 1 },
    ],
  },
});
afterAll(() => cell.stop());

const prompt = "What is the capital of France?";

it("calibrates on examples, in recorded turns", async () => {
  const examples = join(cell.folder, "examples.jsonl");
  await writeFile(examples, `${JSON.stringify({ prompt, answers: ["Paris"] })}\n`.repeat(5));
  const { stdout, stderr } = await cell.run(["model", "calibrate", "--examples", examples, "--max-tokens", "24"]);
  expect(stderr).toMatch(/first +5\/5/);
  expect(stdout).toMatch(/^cascade:\n {2}- model: first\n {4}threshold: 0\.\d+\n {2}- model: second/);
  expect(JSON.parse((await cell.run(["usage", "--json"])).stdout)).toMatchObject({ turns: 10 });
});

it("flags a partial, whose confidence owes nothing to temperature or a grammar", async () => {
  [cell.key] = await Promise.all([cell.createKey("anna"), cell.start()]);
  const ask = (more: object) =>
    cell.post("/v1/chat/completions", user(prompt, { max_tokens: 24, temperature: 0, stop: ["."], ...more }));
  const confidenceWith = async (more: object) => JSON.parse(await (await ask(more)).text()).cloister.confidence;

  const response = await ask({});
  const { model, cloister } = JSON.parse(await response.text());
  expect([model, cloister.partial, response.headers.get("x-cloister-partial")]).toEqual(["first", true, "true"]);
  expect(cloister.confidence).toBeGreaterThan(0.5);
  expect((await verifiedReceipt(cell, response)).decisions).toMatchObject([
    {
      attempts: [
        { confidence: cloister.confidence, threshold: 0.999, kept: true },
        { model: "second", threshold: 1 },
      ],
    },
  ]);

  expect(await confidenceWith({ temperature: 2, top_p: 0.0001 })).toBeCloseTo(cloister.confidence, 1);
  expect(await confidenceWith({ max_tokens: 2 })).toBe(0);
  const schema = {
    type: "object",
    properties: { zq: { const: "Paris" } },
    required: ["zq"],
    additionalProperties: false,
  };
  expect(
    await confidenceWith({
      stop: null,
      response_format: { type: "json_schema", json_schema: { name: "city", schema } },
    }),
  ).toBeGreaterThan(0.1);

  const chat = await new Person(cell, cell.key).session();
  const message = await chat.say(prompt);
  expect(message).toMatchObject({ partial: true, confidence: expect.any(Number), status: "completed" });
  expect((await chat.messages()).at(-1)).toEqual(message);

  const { stdout, status } = await cell.run(["audit", "verify"]);
  expect(status, stdout).toBe(0);
});
