import { councilPrefix } from "../../cells/council/state.ts";
import { runCouncilChat } from "../../cells/council/stateless.ts";
import { type Ending, runChat, type TurnEvent } from "../../cells/turn/chat.ts";
import { contentsOf } from "../../cells/turn/contents.ts";
import type { ChatRequest } from "../../cells/turn/model.ts";
import type { Notice } from "../../cells/turn/notice.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import { shipped, workflowNamed } from "../councils/workflows.ts";
import type { Parsed, TurnEndpoint } from "./take-turn.ts";

/** A request in some wire format, translated, with the way to answer in the same format. */
export type Ask = {
  model: string;
  request: ChatRequest;
  /** Present if the answer is streamed. Turns each event into server-sent text. */
  stream: ((event: TurnEvent) => string) | undefined;
  whole(ending: Ending): unknown;
};

export type Dialect = { via: string; parse(body: unknown, turn: Turn): Ask; errorBody(notice: Notice): unknown };

export function chatEndpoint({ via, parse, errorBody }: Dialect): TurnEndpoint {
  return {
    via,
    errorBody,
    parse(turn, body): Parsed {
      const { model, request, stream, whole } = parse(body, turn);
      turn.caller.streamed = stream !== undefined;
      const council = model.startsWith(councilPrefix) ? model.slice(councilPrefix.length) : undefined;
      return {
        model: council === undefined ? model : "auto",
        // A stored definition is on the workspace's home cell alone.
        stays: council !== undefined && !shipped.has(council),
        purpose: "chat",
        contents: () => contentsOf(request),
        noticeEvent: stream && ((notice): string => stream({ type: "notice", notice })),
        async run(reply, context): Promise<void> {
          const workflow =
            council === undefined ? undefined : await workflowNamed(context, turn.caller.principal, council);
          for await (const events of workflow
            ? runCouncilChat(turn, workflow, request)
            : runChat(turn, model, request)) {
            const last = events.at(-1) as TurnEvent;
            if (last.type === "notice" && !reply.streaming) reply.refuse(last.notice, errorBody(last.notice));
            else if (stream)
              await reply.events(events.map(stream).join(""), last.type === "end" || last.type === "notice");
            else if (last.type === "end") reply.json(whole(last));
          }
        },
      };
    },
  };
}
