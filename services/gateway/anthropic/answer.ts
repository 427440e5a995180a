import type { z } from "zod";
import type { Ending } from "../../../cells/turn/chat.ts";
import type { Usage } from "../../../cells/turn/model.ts";
import { type Notice, noticeKinds } from "../../../cells/turn/notice.ts";
import type { Turn } from "../../../cells/turn/turn.ts";
import { argumentsOf, type Block, blocksOf } from "../blocks.ts";
import { errorBody } from "../notices.ts";
import { answeringModel, turnInfo } from "../turn-info.ts";
import type { anthropicErrorSchema, WireMessage, WireStop } from "./answer-schema.ts";

const stopReasons = {
  stop: "end_turn",
  length: "max_tokens",
  tool_calls: "tool_use",
  content_filter: "refusal",
} as const;

const noUsage: Usage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };

/** Without an ending, the empty message that opens a stream. */
export function wireMessage(turn: Turn, ending?: Ending): WireMessage {
  return {
    id: `msg_${turn.id}`,
    type: "message",
    role: "assistant",
    model: answeringModel(turn),
    content: blocksOf(ending?.parts ?? []).map(wireBlock),
    ...wireStop(ending),
    usage: wireUsage(ending?.usage ?? noUsage),
    cloister: turnInfo(turn),
  };
}

export function wireBlock(block: Block): WireMessage["content"][number] {
  if (block.type === "text") return { type: "text", text: block.text, citations: null };
  if (block.type === "thinking") return { type: "thinking", thinking: block.text, signature: block.signature ?? "" };
  return {
    type: "tool_use",
    id: block.id,
    name: block.name,
    input: argumentsOf(block) ?? {},
    caller: { type: "direct" },
  };
}

export function wireStop(ending: Ending | undefined): WireStop {
  const sequence = ending?.reason === "stop" ? ending.stopSequence : undefined;
  const reason = sequence ? "stop_sequence" : ending && stopReasons[ending.reason];
  return { stop_reason: reason ?? null, stop_sequence: sequence ?? null, stop_details: null };
}

export function wireUsage({ inputTokens, cachedTokens, outputTokens }: Usage): WireMessage["usage"] {
  return {
    input_tokens: inputTokens - cachedTokens,
    cache_creation_input_tokens: 0,
    cache_read_input_tokens: cachedTokens,
    output_tokens: outputTokens,
  };
}

/** The notice inside Anthropic's envelope. The two vendors name their types alike, but for these two. */
export function wireError(notice: Notice): z.output<typeof anthropicErrorSchema> {
  const { error } = errorBody(notice);
  if (notice.code === "overloaded") error.type = "overloaded_error";
  if (noticeKinds[notice.code].status === 413) error.type = "request_too_large";
  return { type: "error", error };
}
