import type { Candidate } from "../policy/facts.ts";
import { Answer } from "../turn/answer.ts";
import { verdictOf } from "../turn/cascade.ts";
import { roundTrip, type TurnEvent } from "../turn/chat.ts";
import type { ChatRequest } from "../turn/model.ts";
import { Fault } from "../turn/notice.ts";
import { plainName } from "../turn/site.ts";
import { checkSources } from "./binding.ts";
import { compact } from "./compaction.ts";
import type { SessionPart } from "./parts.ts";
import { promptOf, roomInChars } from "./prompt.ts";
import type { Run } from "./run.ts";
import { modelOf } from "./run.ts";
import type { Toolbox } from "./toolbox.ts";

const maxShrinks = 4;
const maxCallsAtOnce = 32;

const cutShort = {
  length: {
    code: "answer_cut",
    message: "The answer reached its limit of length.",
    recovery: "Ask the assistant to go on.",
  },
  content_filter: {
    code: "answer_filtered",
    message: "The provider's filter ended the answer.",
    recovery: "Ask in other words, or choose another model.",
  },
};

/** Gives `use` a prompt that fits. A model's true context may be known only from its refusal. */
export async function withPrompt<Result>(
  run: Run,
  toolbox: Toolbox,
  use: (request: ChatRequest) => Promise<Result>,
): Promise<Result> {
  await checkSources(run);
  for (let shrinks = 0; ; ) {
    const room = Math.floor(Math.min(roomInChars(run), run.roomChars));
    const prompt = promptOf(run, toolbox, room);
    try {
      if (await compact(run, prompt, room)) continue;
      const result = await use(prompt.request);
      noteModel(run);
      run.work.cut ||= prompt.cut;
      return result;
    } catch (error) {
      if (!(error instanceof Fault && error.notice.code === "context_length_exceeded") || ++shrinks > maxShrinks)
        throw error;
      const size = JSON.stringify(prompt.request).length;
      run.roomChars = Math.min(room, size) / 2;
    }
  }
}

/** One round-trip. Its prose shows as it comes, and its calls once they are whole. Returns whether it made any. */
export async function think(run: Run, toolbox: Toolbox, request: ChatRequest): Promise<boolean> {
  const { answer, work, session } = run;
  const before = answer.parts.length;
  const prose = new Answer();
  const show = (events: TurnEvent[]): void => {
    for (const event of events) {
      if (event.type === "start") noteModel(run);
      else if (event.type === "text" || event.type === "thinking") prose.add(event);
    }
    answer.parts.splice(before, Infinity, ...(prose.parts as SessionPart[]));
    run.changed();
  };
  work.taintedAtCall = session.state.tainted;
  const { parts, reason } = await roundTrip(run.turn, modelOf(run), request, show);
  const calls = parts.filter((part) => part.type === "tool_call").slice(0, maxCallsAtOnce);
  const taken = new Set(
    [...run.history, answer].flatMap((message) =>
      message.parts.flatMap((part) => (part.type === "tool_call" ? part.id : [])),
    ),
  );
  for (const call of calls) {
    // Some models number their calls anew in each answer.
    const id = call.id === "" || taken.has(call.id) ? `call_${answer.seq}_${answer.parts.length}` : call.id;
    taken.add(id);
    answer.parts.push({ ...call, id, name: toolbox.resolve(call.name).name });
  }
  if (calls.length === 0 && (reason === "length" || reason === "content_filter"))
    answer.parts.push({ type: "notice", ...cutShort[reason] });
  return calls.length > 0;
}

function noteModel({ turn, answer }: Run): void {
  const { model, route, degraded } = turn.candidate as Candidate;
  const provider = turn.cell.catalog.get(model)?.runtime ?? model.slice(model.indexOf("@") + 1);
  const { confidence, partial } = verdictOf(turn) ?? {};
  Object.assign(answer, { model: plainName(model), provider, route, degraded, confidence, partial });
}
