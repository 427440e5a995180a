import { expect, it } from "vitest";
import { toChatRequest as fromMessages } from "../services/gateway/anthropic/request.ts";
import { messagesRequestSchema } from "../services/gateway/anthropic/schema.ts";
import { toChatRequest as fromChat } from "../services/gateway/openai-chat/request.ts";
import { chatRequestSchema } from "../services/gateway/openai-chat/schema.ts";
import { toChatRequest as fromResponses } from "../services/gateway/openai-responses/request.ts";
import { responsesRequestSchema } from "../services/gateway/openai-responses/schema.ts";
import { user } from "./support/receipts.ts";

const [png, pdf] = ["data:image/png;base64,AA==", "data:application/pdf;base64,JVBERi0="];
const cache_control = { type: "ephemeral" };
const schema = { type: "object" as const, properties: { ok: { type: "boolean" } } };

it("passes an image's detail on, and reads a text file as text", () => {
  const content = [
    { type: "image_url", image_url: { url: png, detail: "low" } },
    { type: "file", file: { filename: "a.txt", file_data: "data:text/plain;charset=utf-8;base64,SGk=" } },
    { type: "file", file: { file_data: "JVBERi0=" } },
  ];
  expect(fromChat(chatRequestSchema.parse(user(content))).messages[0]!.parts).toEqual([
    { type: "attachment", kind: "image", url: png, detail: "low" },
    { type: "text", text: "a.txt\n\nHi" },
    { type: "attachment", kind: "pdf", url: pdf },
  ]);
});

it("translates what an agent sends as a response", () => {
  const wire = responsesRequestSchema.parse({
    instructions: "Be brief",
    input: [
      { role: "developer", content: "Really" },
      {
        type: "message",
        role: "user",
        content: [
          { type: "input_image", image_url: png, detail: "high" },
          { type: "input_file", file_data: pdf, filename: "a.pdf" },
        ],
      },
      {
        type: "reasoning",
        id: "rs_1",
        summary: [{ type: "summary_text", text: "Hm." }],
        content: null,
        encrypted_content: "sig",
      },
      { type: "message", role: "assistant", content: [{ type: "output_text", text: "On it" }] },
      { type: "function_call", call_id: "c1", name: "look", arguments: "{}" },
      {
        type: "function_call_output",
        call_id: "c1",
        output: [
          { type: "input_text", text: "42" },
          { type: "input_image", image_url: png },
        ],
      },
    ],
    tools: ["look", "leap"].map((name) => ({ type: "function", name, parameters: schema, strict: false })),
    tool_choice: { type: "allowed_tools", mode: "required", tools: [{ type: "function", name: "look" }] },
    parallel_tool_calls: false,
    reasoning: { effort: "low", summary: "auto" },
    include: ["reasoning.encrypted_content"],
    max_output_tokens: 9,
    prompt_cache_key: "k",
    novel: true,
  });
  expect(fromResponses(wire)).toMatchObject({
    messages: [
      { role: "system", parts: [{ text: "Be brief" }] },
      { role: "system", parts: [{ text: "Really" }] },
      {
        role: "user",
        parts: [
          { kind: "image", detail: "high" },
          { kind: "pdf", url: pdf, name: "a.pdf" },
        ],
      },
      { role: "assistant", parts: [{ text: "Hm.", signature: "sig" }, { text: "On it" }, { id: "c1" }] },
      { role: "tool", parts: [{ callId: "c1", text: "42" }, { kind: "image" }] },
    ],
    tools: [{ name: "look", parameters: schema }],
    toolChoice: "required",
    parallelToolCalls: false,
    sampling: { maxTokens: 9, reasoningEffort: "low" },
  });
});

it("translates what an agent sends as messages", () => {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AA==" } };
  const wire = messagesRequestSchema.parse({
    system: [
      { type: "text", text: "Be" },
      { type: "text", text: "brief", cache_control },
    ],
    messages: [
      {
        role: "user",
        content: [
          {
            type: "document",
            title: "a.pdf",
            source: { type: "base64", media_type: "application/pdf", data: "JVBERi0=" },
          },
          { type: "document", title: "Memo", source: { type: "text", media_type: "text/plain", data: "Plain" } },
          { type: "document", source: { type: "content", content: [{ type: "text", text: "Inner" }] } },
        ],
      },
      {
        role: "assistant",
        content: [
          { type: "redacted_thinking", data: "sealed" },
          { type: "tool_use", id: "c1", name: "look", input: { at: 1 } },
        ],
      },
      {
        role: "user",
        content: [
          { type: "tool_result", tool_use_id: "c1", is_error: true, content: [{ type: "text", text: "No" }, image] },
          { type: "text", text: "Go on", cache_control },
        ],
      },
    ],
    tools: [{ name: "look", input_schema: schema, cache_control }],
    tool_choice: { type: "any", disable_parallel_tool_use: true },
    thinking: { type: "enabled", budget_tokens: 5000 },
    output_config: { format: { type: "json_schema", schema } },
    context_management: { edits: [{ type: "clear_thinking_20251015", keep: "all" }] },
    metadata: { user_id: "u" },
    stop_sequences: ["END"],
    top_k: 3,
    novel: true,
  });
  expect(fromMessages(wire)).toMatchObject({
    messages: [
      { role: "system", parts: [{ text: "Be" }, { text: "brief" }], cache: true },
      {
        role: "user",
        parts: [{ kind: "pdf", url: pdf, name: "a.pdf" }, { text: "Memo\n\nPlain" }, { text: "Inner" }],
      },
      { role: "assistant", parts: [{ type: "thinking", text: "", signature: "sealed" }, { arguments: '{"at":1}' }] },
      { role: "tool", parts: [{ callId: "c1", text: "No", isError: true }, { url: png }], cache: undefined },
      { role: "user", parts: [{ text: "Go on" }], cache: true },
    ],
    toolChoice: "required",
    parallelToolCalls: false,
    format: { type: "schema", schema },
    sampling: { stop: ["END"], topK: 3, reasoningEffort: "medium", thinkingTokens: 5000 },
  });
});
