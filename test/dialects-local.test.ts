import { request } from "node:http";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { afterAll, beforeAll, expect, it } from "vitest";
import { legal, startCell, type TestCell } from "./support/cell.ts";
import { modest } from "./support/models.ts";
import { noticeIn, user } from "./support/receipts.ts";

let cell: TestCell;

beforeAll(async () => {
  cell = await startCell({
    models: { small: "tiny" },
    cell: { models: [{ name: "small", ...modest }], inference: { threads: 1 }, http: { maxBodyMb: 1 } },
    policy: { workspaces: [legal, { ...legal, id: "abroad", residency: ["us"] }] },
  });
});

afterAll(() => cell.stop());

it("streams a response from a real model", async () => {
  const response = await new OpenAI({ baseURL: `${cell.url}/v1`, apiKey: cell.key }).responses
    .stream({
      model: "auto",
      instructions: "Be kind.",
      input: "Tell a long story.",
      max_output_tokens: 4,
      temperature: 0,
    })
    .finalResponse();
  expect(response).toMatchObject({ model: "small", status: "incomplete", usage: { output_tokens: 4 } });
  expect(response.output_text).not.toBe("");
});

it("streams a message from a real model", async () => {
  const message = await new Anthropic({ baseURL: cell.url, apiKey: cell.key }).messages
    .stream({
      model: "auto",
      system: "Be kind.",
      messages: [{ role: "user", content: "Tell a long story." }],
      max_tokens: 4,
    })
    .finalMessage();
  expect(message).toMatchObject({ model: "small", content: [{ type: "text" }] });
  expect(message.usage.input_tokens).toBeGreaterThan(0);
});

it("lets a body in to be counted only where a turn's would be", async () => {
  const path = "/v1/messages/count_tokens";
  expect(await noticeIn(await cell.post(path, user("a".repeat(2 ** 20))))).toMatchObject({
    status: 413,
    type: "request_too_large",
  });
  const headers = { "x-api-key": await cell.createKey("anna", "abroad"), "content-length": 100 };
  const pending = request(cell.url + path, { method: "POST", headers }).on("error", () => {});
  const status = await new Promise((resolve) =>
    pending.on("response", ({ statusCode }) => resolve(statusCode)).flushHeaders(),
  );
  pending.destroy();
  expect(status).toBe(503);
});
