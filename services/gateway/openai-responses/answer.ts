import type { Ending } from "../../../cells/turn/chat.ts";
import type { FinishReason } from "../../../cells/turn/model.ts";
import type { Turn } from "../../../cells/turn/turn.ts";
import type { Block } from "../blocks.ts";
import { answeringModel, createdSeconds, turnInfo } from "../turn-info.ts";
import type { ItemStatus, WireHead, WireItem, WireOutcome, WireOutputText } from "./answer-schema.ts";
import type { WireRequest } from "./schema.ts";

const idPrefixes = { text: "msg", thinking: "rs", tool_call: "fc" };

const incompleteReasons = {
  length: "max_output_tokens",
  content_filter: "content_filter",
  stop: undefined,
  tool_calls: undefined,
} as const;

/** What a response says from its start, most of it the request repeated. */
export function headOf(turn: Turn, wire: WireRequest): WireHead {
  return {
    id: `resp_${turn.id}`,
    object: "response",
    created_at: createdSeconds(turn),
    model: answeringModel(turn),
    store: false,
    instructions: wire.instructions ?? null,
    tools: wire.tools ?? [],
    tool_choice: wire.tool_choice ?? "auto",
    parallel_tool_calls: wire.parallel_tool_calls ?? true,
    text: { format: wire.text?.format ?? { type: "text" } },
    reasoning: { effort: wire.reasoning?.effort ?? null },
    max_output_tokens: wire.max_output_tokens ?? null,
    temperature: wire.temperature ?? null,
    top_p: wire.top_p ?? null,
    metadata: wire.metadata ?? {},
    cloister: turnInfo(turn),
  };
}

/** Of the response, and of its last item. */
export function statusAfter(reason: FinishReason): ItemStatus {
  return incompleteReasons[reason] ? "incomplete" : "completed";
}

export function outcomeOf(turn: Turn, blocks: Block[], { reason, usage }: Ending): WireOutcome {
  const [status, cut] = [statusAfter(reason), incompleteReasons[reason]];
  return {
    status,
    error: null,
    incomplete_details: cut ? { reason: cut } : null,
    output: blocks.map((block, index) =>
      wireItem(turn, block, index, index === blocks.length - 1 ? status : "completed"),
    ),
    usage: {
      input_tokens: usage.inputTokens,
      input_tokens_details: { cached_tokens: usage.cachedTokens },
      output_tokens: usage.outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.inputTokens + usage.outputTokens,
    },
  };
}

export function outputText(text: string): WireOutputText {
  return { type: "output_text", text, annotations: [], logprobs: [] };
}

/** An item that is `in_progress` is empty: its content follows in events. */
export function wireItem(turn: Turn, block: Block, index: number, status: ItemStatus): WireItem {
  const id = `${idPrefixes[block.type]}_${turn.id}_${index}`;
  const empty = status === "in_progress";
  switch (block.type) {
    case "text":
      return { type: "message", id, status, role: "assistant", content: empty ? [] : [outputText(block.text)] };
    case "thinking": {
      const summary = empty || !block.text ? [] : [{ type: "summary_text" as const, text: block.text }];
      return { type: "reasoning", id, status, summary, encrypted_content: empty ? undefined : block.signature };
    }
    case "tool_call": {
      // Clients parse the arguments of a completed call, and some models send none for a tool that takes none.
      const text = block.arguments || (status === "completed" ? "{}" : "");
      return { type: "function_call", id, status, call_id: block.id, name: block.name, arguments: empty ? "" : text };
    }
  }
}
