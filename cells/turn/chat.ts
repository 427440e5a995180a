import type { Candidate } from "../policy/facts.ts";
import { Answer } from "./answer.ts";
import { contentsOf } from "./contents.ts";
import { decideRoute, type Routed } from "./guards.ts";
import type { Part } from "./message.ts";
import type { ChatRequest, FinishReason, ModelEvent, Usage } from "./model.ts";
import { Fault, type Notice, notice } from "./notice.ts";
import { closeRecord, recordFailure } from "./record.ts";
import { firstToRespond } from "./round-trip.ts";
import type { Turn } from "./turn.ts";

export type Delta = Exclude<ModelEvent, { type: "usage" | "finish" }>;

export type Ending = {
  type: "end";
  reason: FinishReason;
  stopSequence?: string | undefined;
  parts: Part[];
  usage: Usage;
};

export type TurnEvent = ({ type: "start" } & Candidate) | Delta | Ending | { type: "notice"; notice: Notice };

/** Runs a chat turn for any way in. The last event is `end` or `notice`, and comes once the receipt is on disk. */
export async function* runChat(turn: Turn, model: string, request: ChatRequest): AsyncGenerator<TurnEvent[]> {
  const answer = new Answer();
  let last: TurnEvent[];
  try {
    const { texts, needs } = contentsOf(request);
    const routed = decideRoute(turn, { model, purpose: "chat", needs }, texts);
    try {
      last = yield* reason(turn, routed, request, answer);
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

/** Streams one round-trip. The batch that ends it is returned and not yielded, since it must wait for the receipt. */
async function* reason(
  turn: Turn,
  routed: Routed,
  request: ChatRequest,
  answer: Answer,
): AsyncGenerator<TurnEvent[], TurnEvent[]> {
  const { trip, output } = await firstToRespond(turn, "chat", routed, async ({ model, call }) => {
    const stream = model.chat(request, call)[Symbol.asyncIterator]();
    return { stream, first: await stream.next() };
  });
  let batch: TurnEvent[] = [{ type: "start", ...(turn.candidate as Candidate) }];
  try {
    for (let next = output.first; !next.done; next = await output.stream.next()) {
      for (const event of next.value) {
        if (event.type === "usage") trip.usage = event.usage;
        else if (event.type === "finish") {
          trip.answered(event.reason);
          batch.push({ ...event, type: "end", parts: answer.parts, usage: turn.usage });
          return batch;
        } else {
          answer.add(event);
          batch.push(event);
        }
      }
      if (batch.length > 0) yield batch;
      batch = [];
    }
    throw new Fault(notice("model_unavailable", "The model stopped before its answer ended."));
  } catch (error) {
    trip.failed(error);
    throw error;
  } finally {
    trip.abandon();
    await output.stream.return?.();
  }
}
