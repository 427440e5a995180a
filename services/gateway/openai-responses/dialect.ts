import { blocksOf } from "../blocks.ts";
import type { Ask, Dialect } from "../chat-endpoint.ts";
import { validateWith } from "../checked-request.ts";
import { errorBody } from "../notices.ts";
import { headOf, outcomeOf } from "./answer.ts";
import { toChatRequest } from "./request.ts";
import { recoveries, responsesRequestSchema } from "./schema.ts";
import { EventWriter } from "./stream.ts";

export const openAiResponses: Dialect = {
  via: "responses",
  errorBody,
  parse(body, turn): Ask {
    const wire = validateWith(responsesRequestSchema, body, recoveries);
    const writer = wire.stream ? new EventWriter(turn, wire) : undefined;
    return {
      model: wire.model,
      request: toChatRequest(wire),
      stream: writer?.write.bind(writer),
      whole: (ending) => ({ ...headOf(turn, wire), ...outcomeOf(turn, blocksOf(ending.parts), ending) }),
    };
  },
};
