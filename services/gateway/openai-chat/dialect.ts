import type { Ending, TurnEvent } from "../../../cells/turn/chat.ts";
import type { Part } from "../../../cells/turn/message.ts";
import type { Usage } from "../../../cells/turn/model.ts";
import type { Turn } from "../../../cells/turn/turn.ts";
import type { Ask, Dialect } from "../chat-endpoint.ts";
import { validate } from "../json-body.ts";
import { errorBody } from "../notices.ts";
import { answeringModel, createdSeconds, turnInfo } from "../turn-info.ts";
import { toChatRequest } from "./request.ts";
import { chatRequestSchema, type WireCompletion, type WireDelta } from "./schema.ts";

export const openAiChat: Dialect = {
  via: "chat.completions",
  errorBody,
  parse(body, turn): Ask {
    const wire = validate(chatRequestSchema, body);
    return {
      model: wire.model,
      request: toChatRequest(wire),
      stream: wire.stream ? chunkWriter(turn, wire.stream_options?.include_usage ?? false) : undefined,
      whole: (ending) => completion(turn, ending),
    };
  },
};

function headOf(turn: Turn): Pick<WireCompletion, "id" | "created" | "model"> {
  return { id: `chatcmpl-${turn.id}`, created: createdSeconds(turn), model: answeringModel(turn) };
}

function wireUsage({ inputTokens, cachedTokens, outputTokens }: Usage): WireCompletion["usage"] {
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: { cached_tokens: cachedTokens },
  };
}

function signedThinking(parts: Part[]): WireDelta["thinking_blocks"] {
  const signed = parts.flatMap((part) =>
    part.type === "thinking" && part.signature
      ? { type: "thinking", thinking: part.text, signature: part.signature }
      : [],
  );
  return signed.length > 0 ? signed : undefined;
}

function completion(turn: Turn, { parts, reason, usage }: Ending): WireCompletion {
  const message: WireCompletion["choices"][number]["message"] = { role: "assistant", content: null, refusal: null };
  for (const part of parts) {
    if (part.type === "text") message.content = (message.content ?? "") + part.text;
    else if (part.type === "thinking" && part.text)
      message.reasoning_content = (message.reasoning_content ?? "") + part.text;
    else if (part.type === "tool_call") {
      message.tool_calls ??= [];
      message.tool_calls.push({
        id: part.id,
        type: "function",
        function: { name: part.name, arguments: part.arguments },
      });
    }
  }
  message.thinking_blocks = signedThinking(parts);
  if (!message.tool_calls) message.content ??= "";
  const { id, created, model } = headOf(turn);
  const choices = [{ index: 0, message, logprobs: null, finish_reason: reason }];
  return { id, object: "chat.completion", created, model, choices, usage: wireUsage(usage), cloister: turnInfo(turn) };
}

function chunkWriter(turn: Turn, includeUsage: boolean): (event: TurnEvent) => string {
  // All chunks start alike, so that part is printed once.
  let opening = "";
  const chunk = (delta: WireDelta): string =>
    `${opening}[{"index":0,"delta":${JSON.stringify(delta)},"finish_reason":null}]}\n\n`;
  return (event) => {
    switch (event.type) {
      case "start":
        opening = `data: ${JSON.stringify(headOf(turn)).slice(0, -1)},"object":"chat.completion.chunk","choices":`;
        return chunk({ role: "assistant", content: "" });
      case "text":
        return `${opening}[{"index":0,"delta":{"content":${JSON.stringify(event.text)}},"finish_reason":null}]}\n\n`;
      case "thinking":
        return event.text && chunk({ reasoning_content: event.text });
      case "tool_call":
        return chunk({
          tool_calls: [
            { index: event.index, id: event.id, type: "function", function: { name: event.name, arguments: "" } },
          ],
        });
      case "tool_arguments":
        return chunk({ tool_calls: [{ index: event.index, function: { arguments: event.text } }] });
      case "end": {
        const closing = `,"cloister":${JSON.stringify(turnInfo(turn))}}\n\n`;
        const usage = includeUsage ? `${opening}[],"usage":${JSON.stringify(wireUsage(event.usage))}${closing}` : "";
        // Whole and once, because clients overwrite a field that they do not know.
        const delta = JSON.stringify({ thinking_blocks: signedThinking(event.parts) });
        return `${opening}[{"index":0,"delta":${delta},"finish_reason":"${event.reason}"}]${closing}${usage}data: [DONE]\n\n`;
      }
      case "notice":
        return `data: ${JSON.stringify(errorBody(event.notice))}\n\n`;
    }
  };
}
