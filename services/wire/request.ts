import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Message, Part } from "../../cells/turn/message.ts";
import type { AnswerFormat, ChatRequest, EmbeddingRequest, Sampling, ToolChoice } from "../../cells/turn/model.ts";
import * as wire from "../../proto/cloister/turn/v1/turn_pb.ts";
import { enumCodec, unreadable } from "./enum-codec.ts";

type WireChatRequest = MessageInitShape<typeof wire.ChatRequestSchema>;

const roles = enumCodec("role", {
  system: wire.Role.SYSTEM,
  user: wire.Role.USER,
  assistant: wire.Role.ASSISTANT,
  tool: wire.Role.TOOL,
});

const attachmentKinds = enumCodec("attachment kind", {
  image: wire.AttachmentKind.IMAGE,
  audio: wire.AttachmentKind.AUDIO,
  pdf: wire.AttachmentKind.PDF,
});

const toolModes = enumCodec("tool choice", {
  auto: wire.ToolMode.AUTO,
  none: wire.ToolMode.NONE,
  required: wire.ToolMode.REQUIRED,
});

const plainFormats = enumCodec("format", { text: wire.PlainFormat.TEXT, json: wire.PlainFormat.JSON });

export function encodeChatRequest(request: ChatRequest): WireChatRequest {
  const { toolChoice, format, sampling } = request;
  return {
    messages: request.messages.map(({ role, parts, name }) => ({
      role: roles.encode(role),
      parts: parts.map(encodePart),
      name,
    })),
    tools: request.tools.map(({ parameters, ...tool }) => ({ ...tool, parametersJson: JSON.stringify(parameters) })),
    toolChoice:
      typeof toolChoice === "string"
        ? { case: "toolMode", value: toolModes.encode(toolChoice) }
        : { case: "toolName", value: toolChoice.name },
    parallelToolCalls: request.parallelToolCalls,
    format:
      format.type === "schema"
        ? {
            case: "schemaFormat",
            value: { name: format.name, schemaJson: JSON.stringify(format.schema), strict: format.strict },
          }
        : { case: "plainFormat", value: plainFormats.encode(format.type) },
    sampling: {
      ...sampling,
      maxTokens: encodeInteger(sampling.maxTokens),
      topK: encodeInteger(sampling.topK),
      seed: encodeInteger(sampling.seed),
      stop: sampling.stop ?? [],
      logitBias: sampling.logitBias ?? {},
    },
  };
}

export function decodeChatRequest(request: wire.ChatRequest): ChatRequest {
  return {
    messages: request.messages.map(decodeMessage),
    tools: request.tools.map(({ name, description, parametersJson, strict }) => ({
      name,
      description,
      parameters: JSON.parse(parametersJson),
      strict,
    })),
    toolChoice: decodeToolChoice(request.toolChoice),
    parallelToolCalls: request.parallelToolCalls,
    format: decodeFormat(request.format),
    sampling: request.sampling ? decodeSampling(request.sampling) : {},
  };
}

export function encodeEmbeddingRequest(
  request: EmbeddingRequest,
): MessageInitShape<typeof wire.EmbeddingRequestSchema> {
  return { inputs: request.inputs, dimensions: encodeInteger(request.dimensions) };
}

export function decodeEmbeddingRequest(request: wire.EmbeddingRequest): EmbeddingRequest {
  return { inputs: request.inputs, dimensions: decodeInteger(request.dimensions) };
}

function encodePart(part: Part): MessageInitShape<typeof wire.PartSchema> {
  switch (part.type) {
    case "text":
    case "thinking":
      return { kind: { case: part.type, value: part.text } };
    case "tool_call":
      return { kind: { case: "toolCall", value: { id: part.id, name: part.name, argumentsJson: part.arguments } } };
    case "tool_result":
      return { kind: { case: "toolResult", value: { callId: part.callId, text: part.text, isError: part.isError } } };
    case "attachment":
      return {
        kind: {
          case: "attachment",
          value: { kind: attachmentKinds.encode(part.kind), url: part.url, name: part.name },
        },
      };
  }
}

function decodeMessage({ role, parts, name }: wire.Message): Message {
  return { role: roles.decode(role), parts: parts.map(decodePart), name };
}

function decodePart({ kind }: wire.Part): Part {
  switch (kind.case) {
    case "text":
    case "thinking":
      return { type: kind.case, text: kind.value };
    case "toolCall":
      return { type: "tool_call", id: kind.value.id, name: kind.value.name, arguments: kind.value.argumentsJson };
    case "toolResult":
      return { type: "tool_result", callId: kind.value.callId, text: kind.value.text, isError: kind.value.isError };
    case "attachment": {
      const { url, name } = kind.value;
      return { type: "attachment", kind: attachmentKinds.decode(kind.value.kind), url, name };
    }
    case undefined:
      return unreadable("part");
  }
}

function decodeToolChoice(choice: wire.ChatRequest["toolChoice"]): ToolChoice {
  return choice.case === "toolName" ? { name: choice.value } : toolModes.decode(choice.value ?? 0);
}

function decodeFormat(format: wire.ChatRequest["format"]): AnswerFormat {
  if (format.case !== "schemaFormat") return { type: plainFormats.decode(format.value ?? 0) };
  const { name, schemaJson, strict } = format.value;
  return { type: "schema", name, schema: JSON.parse(schemaJson), strict };
}

function decodeSampling(sampling: wire.Sampling): Sampling {
  return {
    maxTokens: decodeInteger(sampling.maxTokens),
    temperature: sampling.temperature,
    topP: sampling.topP,
    topK: decodeInteger(sampling.topK),
    minP: sampling.minP,
    seed: decodeInteger(sampling.seed),
    stop: sampling.stop.length > 0 ? sampling.stop : undefined,
    frequencyPenalty: sampling.frequencyPenalty,
    presencePenalty: sampling.presencePenalty,
    logitBias: Object.keys(sampling.logitBias).length > 0 ? sampling.logitBias : undefined,
    reasoningEffort: sampling.reasoningEffort,
    confidence: sampling.confidence,
  };
}

const maxInt64 = 2n ** 63n - 1n;

/** JSON's reading of the largest 64-bit integer is one more than it, so the ends of the range saturate. */
function encodeInteger(value: number | undefined): bigint | undefined {
  if (value === undefined) return undefined;
  const integer = BigInt(value);
  return integer > maxInt64 ? maxInt64 : integer < -maxInt64 ? -maxInt64 : integer;
}

function decodeInteger(value: bigint | undefined): number | undefined {
  return value === undefined ? undefined : Number(value);
}
