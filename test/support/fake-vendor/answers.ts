import { createHash } from "node:crypto";
import { signatureOf } from "./shapes.ts";

type Said = {
  text?: string;
  thinking?: string;
  toolCalls?: { name: string; arguments: string }[];
  usage?: { input: number; output: number };
  chunkChars?: number;
};
type Asked = {
  raw: string;
  body: {
    model: string;
    stream_options?: { include_usage?: boolean };
    input?: string | string[];
    dimensions?: number;
    encoding_format?: string;
  };
};

/** A `piece` carries output, and `closing` begins the end of the answer. */
export type Frame = { frame: string; piece?: boolean; closing?: boolean };

let callCount = 0;

function usageOf({ raw }: Asked, { usage, text = "", thinking = "", toolCalls = [] }: Said) {
  const output = text.length + thinking.length + toolCalls.reduce((sum, call) => sum + call.arguments.length, 0);
  return usage ?? { input: Math.ceil(raw.length / 4), output: Math.ceil(output / 4) };
}

function pieces(text: string | undefined, { chunkChars = 4 }: Said): string[] {
  return text?.match(new RegExp(`.{1,${chunkChars}}`, "gsu")) ?? [];
}

function openAiUsage(asked: Asked, said: Said) {
  const { input, output } = usageOf(asked, said);
  return { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
}

export function openAiWhole(asked: Asked, said: Said): object {
  const calls = said.toolCalls?.map((call) => ({ id: `call_${++callCount}`, type: "function", function: call }));
  const message = {
    role: "assistant",
    content: said.text ?? null,
    reasoning_content: said.thinking,
    tool_calls: calls,
  };
  return {
    id: "chatcmpl-fake",
    object: "chat.completion",
    created: 1,
    model: asked.body.model,
    choices: [{ index: 0, message, finish_reason: calls?.length ? "tool_calls" : "stop" }],
    usage: openAiUsage(asked, said),
  };
}

export function* openAiEvents(asked: Asked, said: Said): Generator<Frame> {
  const head = { id: "chatcmpl-fake", object: "chat.completion.chunk", created: 1, model: asked.body.model };
  const data = (rest: object) => `data: ${JSON.stringify({ ...head, ...rest })}\n\n`;
  const chunk = (delta: object, reason?: string) =>
    data({ choices: [{ index: 0, delta, finish_reason: reason ?? null }] });
  const piece = (delta: object) => ({ frame: chunk(delta), piece: true });
  yield { frame: chunk({ role: "assistant", content: "" }) };
  for (const text of pieces(said.thinking, said)) yield piece({ reasoning_content: text });
  for (const content of pieces(said.text, said)) yield piece({ content });
  for (const [index, call] of (said.toolCalls ?? []).entries()) {
    const opening = {
      index,
      id: `call_${++callCount}`,
      type: "function",
      function: { name: call.name, arguments: "" },
    };
    yield piece({ tool_calls: [opening] });
    for (const text of pieces(call.arguments, said))
      yield piece({ tool_calls: [{ index, function: { arguments: text } }] });
  }
  yield { frame: chunk({}, said.toolCalls?.length ? "tool_calls" : "stop"), closing: true };
  if (asked.body.stream_options?.include_usage) yield { frame: data({ choices: [], usage: openAiUsage(asked, said) }) };
  yield { frame: "data: [DONE]\n\n" };
}

export function anthropicWhole(asked: Asked, said: Said): object {
  const { text, thinking, toolCalls = [] } = said;
  const { input, output } = usageOf(asked, said);
  return {
    id: "msg_fake",
    type: "message",
    role: "assistant",
    model: asked.body.model,
    content: [
      ...(thinking ? [{ type: "thinking", thinking, signature: signatureOf(thinking) }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...toolCalls.map((call) => ({ ...toolUse(call.name), input: JSON.parse(call.arguments || "{}") })),
    ],
    stop_reason: toolCalls.length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: { input_tokens: input, output_tokens: output },
  };
}

function toolUse(name: string) {
  return { type: "tool_use", id: `toolu_${++callCount}`, name, input: {} };
}

export function* anthropicEvents(asked: Asked, said: Said): Generator<Frame> {
  const event = (type: string, rest?: object) => ({
    frame: `event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`,
  });
  let index = 0;
  function* block(start: { type: string }, deltas: object[]): Generator<Frame> {
    yield { ...event("content_block_start", { index, content_block: start }), piece: start.type === "tool_use" };
    for (const delta of deltas) yield { ...event("content_block_delta", { index, delta }), piece: true };
    yield event("content_block_stop", { index: index++ });
  }
  const deltas = (type: string, key: string, text: string) => pieces(text, said).map((each) => ({ type, [key]: each }));

  const { input, output } = usageOf(asked, said);
  const message = { ...anthropicWhole(asked, { usage: { input, output: 1 } }), stop_reason: null };
  yield event("message_start", { message });
  yield event("ping");
  if (said.thinking) {
    const start = { type: "thinking", thinking: "", signature: "" };
    const signature = { type: "signature_delta", signature: signatureOf(said.thinking) };
    yield* block(start, [...deltas("thinking_delta", "thinking", said.thinking), signature]);
  }
  const textStart = { type: "text", text: "" };
  if (said.text) yield* block(textStart, deltas("text_delta", "text", said.text));
  for (const call of said.toolCalls ?? []) {
    yield* block(toolUse(call.name), deltas("input_json_delta", "partial_json", call.arguments));
  }
  const delta = { stop_reason: said.toolCalls?.length ? "tool_use" : "end_turn", stop_sequence: null };
  yield { ...event("message_delta", { delta, usage: { output_tokens: output } }), closing: true };
  yield event("message_stop");
}

/** The same text always has the same vector. */
export function vectorOf(text: string, dimensions = 8): Float32Array {
  const bytes = createHash("shake256", { outputLength: dimensions }).update(text).digest();
  return Float32Array.from(bytes, (byte) => byte / 128 - 1);
}

export function embeddingsWhole(asked: Asked, said: Said): object {
  const { model, input = [], dimensions, encoding_format: encoding } = asked.body;
  const data = [input].flat().map((text, index) => {
    const vector = vectorOf(text, dimensions);
    const embedding = encoding === "base64" ? Buffer.from(vector.buffer).toString("base64") : [...vector];
    return { object: "embedding", index, embedding };
  });
  const tokens = usageOf(asked, said).input;
  return { object: "list", model, data, usage: { prompt_tokens: tokens, total_tokens: tokens } };
}
