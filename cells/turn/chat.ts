import type { Cleared } from "../guard/cleared.ts";
import { OutputGuard } from "../guard/output.ts";
import type { Candidate } from "../policy/facts.ts";
import { checkCallersContent, gateCallerTool } from "../tools/caller-tools.ts";
import { Answer } from "./answer.ts";
import { climb } from "./cascade.ts";
import { contentsOf } from "./contents.ts";
import { sizeOf } from "./estimate.ts";
import { decideRoute } from "./guards.ts";
import { Inspection } from "./inspection.ts";
import type { Part } from "./message.ts";
import type { ChatRequest, Delta, FinishReason, ModelEvent, Sampling, Usage } from "./model.ts";
import { Fault, type Notice, notice } from "./notice.ts";
import { closeRecord, recordFailure } from "./record.ts";
import { firstToRespond, type Work } from "./round-trip.ts";
import { stagesFor } from "./site.ts";
import type { Turn } from "./turn.ts";

const factualTemperature = 0.2;

export type Ending = {
  type: "end";
  reason: FinishReason;
  stopSequence?: string | undefined;
  parts: Part[];
  usage: Usage;
};

export type TurnEvent = ({ type: "start" } & Candidate) | Delta | Ending | { type: "notice"; notice: Notice };

/** Runs a stateless chat turn for any way in. The last event is `end` or `notice`, and comes once the receipt is on disk. */
export async function* runChat(turn: Turn, model: string, request: ChatRequest): AsyncGenerator<TurnEvent[]> {
  const answer = new Answer();
  let last: TurnEvent[];
  try {
    checkCallersContent(turn, request);
    try {
      last = yield* respond(turn, model, request, answer, (name) => gateCallerTool(turn, name));
    } finally {
      if (answer.parts.length > 0) turn.output = turn.cell.saltedDigest(JSON.stringify(answer.parts));
    }
    await closeRecord(turn, "completed");
  } catch (error) {
    last = [{ type: "notice", notice: await recordFailure(turn, error) }];
  } finally {
    // Still open only if the reader stopped iterating.
    if (turn.record === "open") await closeRecord(turn, "aborted");
  }
  yield last;
}

/** One round-trip of a turn that has several. Its tool calls are for whoever asked to take through the gate. */
export async function roundTrip(
  turn: Turn,
  model: string,
  request: ChatRequest,
  show?: (events: TurnEvent[]) => void,
): Promise<Ending> {
  const events = respond(turn, model, request, new Answer(), () => {});
  for (;;) {
    const { value, done } = await events.next();
    show?.(value);
    if (done) return value.at(-1) as Ending;
  }
}

/** Under a cascade nothing is shown until an answer has been kept, and only that answer's calls meet the gate. */
async function* respond(
  turn: Turn,
  model: string,
  request: ChatRequest,
  answer: Answer,
  onCall: (name: string) => void,
): AsyncGenerator<TurnEvent[], TurnEvent[]> {
  const stages = stagesFor(turn.cell, { model, purpose: "chat" });
  if (!stages) return yield* reason(turn, workFor(turn, model, request), answer, onCall);
  const work = workFor(turn, model, weighed(request));
  const events = await climb(turn, stages, work.routed, (routed) =>
    reason(turn, { ...work, routed }, new Answer(), () => {}),
  );
  for (const event of events) {
    if (event.type !== "start" && event.type !== "end" && event.type !== "notice") take(event, answer, onCall);
  }
  return events;
}

/** A request as a cascade puts it. Calibration does the same, so that its thresholds hold. */
export function weighed(request: ChatRequest): ChatRequest {
  return { ...request, sampling: { ...request.sampling, temperature: soberTemperature(request), confidence: true } };
}

function take(event: Delta, answer: Answer, onCall: (name: string) => void): void {
  if (event.type === "tool_call") onCall(event.name);
  answer.add(event);
}

function workFor(turn: Turn, model: string, request: ChatRequest): Work<ChatRequest> {
  const inspection = new Inspection(turn, contentsOf(request));
  return {
    routed: decideRoute(turn, model, "chat", inspection),
    inspection,
    size: sizeOf(request),
    maxTokens: request.sampling.maxTokens,
  };
}

/** Streams one round-trip. The batch that ends it is returned and not yielded, since it must wait for the receipt. */
async function* reason(
  turn: Turn,
  work: Work<ChatRequest>,
  answer: Answer,
  onCall: (name: string) => void,
): AsyncGenerator<TurnEvent[], TurnEvent[]> {
  const [intercept, asked] = [work.inspection.intercept(), work.inspection.contents.request];
  const { trip, output } = await firstToRespond(turn, work, async ({ model, request, aliases, call, maxTokens }) => {
    if (aliases) turn.departing?.((turn.candidate as Candidate).model, request, aliases);
    const stream = model.chat(adjusted(request, maxTokens, turn), call)[Symbol.asyncIterator]();
    return {
      stream,
      first: await stream.next(),
      guard: new OutputGuard(aliases, intercept, asked),
    };
  });
  const { stream, first, guard } = output;
  let opening: TurnEvent[] = [{ type: "start", ...(turn.candidate as Candidate) }];
  try {
    for (let next = first; !next.done; next = await stream.next()) {
      const shown: Delta[] = [];
      let finish: Extract<ModelEvent, { type: "finish" }> | undefined;
      for (const event of joined(next.value)) {
        if (event.type === "usage") trip.usage = event.usage;
        else if (event.type === "finish") finish = event;
        else guard.push(event, shown);
      }
      if (finish) guard.end(shown);
      for (const event of shown) take(event, answer, onCall);
      if (intercept) trip.attempt.masked = intercept.masked;
      if (finish) {
        trip.answered(finish.reason);
        if (asked.sampling.confidence) trip.attempt.confidence = answer.parts.length > 0 ? (finish.confidence ?? 0) : 0;
        const matched = finish.stopSequence && guard.restored(finish.stopSequence);
        const stopSequence = asked.sampling.stop?.find((stop) => stop === matched);
        return [
          ...opening,
          ...shown,
          { type: "end", reason: finish.reason, stopSequence, parts: answer.parts, usage: turn.usage },
        ];
      }
      if (opening.length + shown.length > 0) yield [...opening, ...shown];
      opening = [];
    }
    throw new Fault(notice("model_unavailable", "The model stopped before its answer ended."));
  } catch (error) {
    trip.failed(error);
    throw error;
  } finally {
    trip.abandon();
    await stream.return?.();
  }
}

function adjusted(request: Cleared<ChatRequest>, maxTokens: number | undefined, turn: Turn): Cleared<ChatRequest> {
  const { degraded, route } = turn.candidate as Candidate;
  const own = turn.session && route === "local" ? forSession(request, maxTokens, turn) : undefined;
  if (!degraded && !own && maxTokens === request.sampling.maxTokens) return request;
  // These were chosen for the vendor's model. Its stand-in has other token ids, and may not think at all.
  const dropped = degraded && { reasoningEffort: undefined, thinkingTokens: undefined, logitBias: undefined };
  return { ...request, sampling: { ...request.sampling, maxTokens, ...dropped, ...own } };
}

/** A session wants facts, and a small model that repeats itself would go on until its context was full. */
function forSession(request: ChatRequest, maxTokens: number | undefined, { policy, caller }: Turn): Sampling {
  const { answerTokens = Infinity } = policy.workspaces.get(caller.principal.workspace)?.assistant ?? {};
  return { maxTokens: Math.min(maxTokens ?? Infinity, answerTokens), temperature: soberTemperature(request) };
}

/** With tools, a local model has a default of its own. */
function soberTemperature({ tools, sampling }: ChatRequest): number | undefined {
  return sampling.temperature ?? (tools.length === 0 ? factualTemperature : undefined);
}

/** Text that arrived together is guarded and sent as one piece. */
function joined(events: ModelEvent[]): ModelEvent[] {
  const result: ModelEvent[] = [];
  let run: { type: "text"; text: string } | undefined;
  for (const event of events) {
    if (event.type === "text" && run) run.text += event.text;
    else {
      run = event.type === "text" ? { ...event } : undefined;
      result.push(run ?? event);
    }
  }
  return result;
}
