import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Embeddings, ModelEvent } from "../../cells/turn/model.ts";
import { type Notice, noticeCodes } from "../../cells/turn/notice.ts";
import * as wire from "../../proto/cloister/turn/v1/turn_pb.ts";
import { enumCodec, unreadable } from "./enum-codec.ts";

const finishReasons = enumCodec("finish reason", {
  stop: wire.FinishReason.STOP,
  length: wire.FinishReason.LENGTH,
  tool_calls: wire.FinishReason.TOOL_CALLS,
  content_filter: wire.FinishReason.CONTENT_FILTER,
});

export function encodeEvent(event: ModelEvent): MessageInitShape<typeof wire.ModelEventSchema> {
  switch (event.type) {
    case "text":
    case "thinking":
      return { kind: { case: event.type, value: event.text } };
    case "tool_call":
      return { kind: { case: "toolCall", value: { index: event.index, id: event.id, name: event.name } } };
    case "tool_arguments":
      return { kind: { case: "toolArguments", value: { index: event.index, text: event.text } } };
    case "usage":
      return { kind: { case: "usage", value: event.usage } };
    case "finish": {
      const value = {
        reason: finishReasons.encode(event.reason),
        stopSequence: event.stopSequence,
        confidence: event.confidence,
      };
      return { kind: { case: "finish", value } };
    }
  }
}

export function decodeEvent({ kind }: wire.ModelEvent): ModelEvent {
  switch (kind.case) {
    case "text":
    case "thinking":
      return { type: kind.case, text: kind.value };
    case "toolCall":
      return { type: "tool_call", index: kind.value.index, id: kind.value.id, name: kind.value.name };
    case "toolArguments":
      return { type: "tool_arguments", index: kind.value.index, text: kind.value.text };
    case "usage": {
      const { inputTokens, cachedTokens, outputTokens } = kind.value;
      return { type: "usage", usage: { inputTokens, cachedTokens, outputTokens } };
    }
    case "finish": {
      const { reason, stopSequence, confidence } = kind.value;
      return { type: "finish", reason: finishReasons.decode(reason), stopSequence, confidence };
    }
    case undefined:
      return unreadable("event");
  }
}

export function encodeEmbeddings({ vectors, inputTokens }: Embeddings): MessageInitShape<typeof wire.EmbeddingsSchema> {
  return { vectors: vectors.map((vector) => ({ values: Array.from(vector) })), inputTokens };
}

export function decodeEmbeddings({ vectors, inputTokens }: wire.Embeddings): Embeddings {
  return { vectors: vectors.map(({ values }) => Float32Array.from(values)), inputTokens };
}

export function encodeNotice({ code, message, recovery, param }: Notice): MessageInitShape<typeof wire.NoticeSchema> {
  return { code, message, recovery, param };
}

export function decodeNotice({ code, message, recovery, param }: wire.Notice): Notice {
  return { code: noticeCodes.find((known) => known === code) ?? "internal", message, recovery, param };
}
