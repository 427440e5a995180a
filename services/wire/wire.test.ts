import { create, type DescMessage, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { expect, it } from "vitest";
import type { ChatRequest, ModelEvent } from "../../cells/turn/model.ts";
import { notice } from "../../cells/turn/notice.ts";
import { ChatRequestSchema, ModelEventSchema, NoticeSchema } from "../../proto/cloister/turn/v1/turn_pb.ts";
import { decodeEvent, decodeNotice, encodeEvent, encodeNotice } from "./answer.ts";
import { decodeChatRequest, encodeChatRequest } from "./request.ts";

const sent = <T extends DescMessage>(schema: T, message: MessageInitShape<T>) =>
  fromBinary(schema, toBinary(schema, create(schema, message)));

const schema = { type: "object", properties: { z: { type: "string" }, a: { const: 1.5 } } };

const request: ChatRequest = {
  messages: [
    { role: "system", parts: [{ type: "text", text: "" }] },
    { role: "user", name: "anna", parts: [{ type: "attachment", kind: "pdf", url: "data:,", name: "a.pdf" }] },
    {
      role: "assistant",
      parts: [
        { type: "thinking", text: "Hm 🦉" },
        { type: "tool_call", id: "1", name: "find", arguments: '{ "n": 1.0 }' },
      ],
    },
    { role: "tool", parts: [{ type: "tool_result", callId: "1", text: "None", isError: false }] },
  ],
  tools: [{ name: "find", description: "Finds", parameters: schema, strict: true }],
  toolChoice: { name: "auto" },
  parallelToolCalls: false,
  format: { type: "schema", name: "found", schema, strict: false },
  sampling: { maxTokens: 2 ** 40, temperature: 0, topK: -1, seed: 2 ** 63, stop: ["\n"], logitBias: { 7: -100 } },
};

it.each<ChatRequest>([request, { ...request, toolChoice: "none", format: { type: "json" }, sampling: {} }])(
  "carries a request unchanged (%#)",
  (original) => {
    const received = decodeChatRequest(sent(ChatRequestSchema, encodeChatRequest(original)));
    expect(received).toEqual(original);
    expect(JSON.stringify(received.tools[0]?.parameters)).toBe(JSON.stringify(schema));
  },
);

it.each<ModelEvent>([
  { type: "text", text: "\ufeffa" },
  { type: "thinking", text: "b" },
  { type: "tool_call", index: 1, id: "2", name: "find" },
  { type: "tool_arguments", index: 0, text: "{" },
  { type: "usage", usage: { inputTokens: 3, cachedTokens: 0, outputTokens: 1 } },
  { type: "finish", reason: "stop", stopSequence: "END" },
])("carries a $type event unchanged", (event) => {
  expect(decodeEvent(sent(ModelEventSchema, encodeEvent(event)))).toEqual(event);
});

it("carries a notice, and takes an unknown code as internal", () => {
  const refusal = notice("invalid_request", "No.", { param: "seed" });
  expect(decodeNotice(sent(NoticeSchema, encodeNotice(refusal)))).toEqual(refusal);
  expect(decodeNotice(sent(NoticeSchema, { code: "newer" })).code).toBe("internal");
});

it("refuses a role that it does not know", () => {
  expect(() => decodeChatRequest(sent(ChatRequestSchema, { messages: [{}] }))).toThrow("unknown role");
});
