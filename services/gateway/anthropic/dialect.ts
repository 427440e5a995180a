import type { Ask, Dialect } from "../chat-endpoint.ts";
import { validateWith } from "../checked-request.ts";
import { wireError, wireMessage } from "./answer.ts";
import { toChatRequest } from "./request.ts";
import { messagesRequestSchema, recoveries } from "./schema.ts";
import { eventWriter } from "./stream.ts";

export const anthropicMessages: Dialect = {
  via: "messages",
  errorBody: wireError,
  parse(body, turn): Ask {
    const wire = validateWith(messagesRequestSchema, body, recoveries);
    return {
      model: wire.model,
      request: toChatRequest(wire),
      stream: wire.stream ? eventWriter(turn) : undefined,
      whole: (ending) => wireMessage(turn, ending),
    };
  },
};
