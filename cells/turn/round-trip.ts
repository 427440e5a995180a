import type { Candidate } from "../policy/facts.ts";
import type { Attempt } from "../proof/receipt.ts";
import type { Routed } from "./guards.ts";
import type { FinishReason, Model, ModelCall, Purpose, Usage } from "./model.ts";
import { type NoticeCode, noticeOf } from "./notice.ts";
import type { CatalogEntry, RoundTripObserver } from "./ports.ts";
import { openRecord } from "./record.ts";
import type { Turn } from "./turn.ts";

/** Failures that are about one model, so that the next on the route may do better. */
const worthFailover = new Set<NoticeCode>(["model_unavailable", "overloaded", "context_length_exceeded"]);

/** One call to one model, from its record to its account. */
export class RoundTrip {
  readonly model: Model;
  readonly call: ModelCall;
  readonly observer: RoundTripObserver;
  usage: Usage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };
  readonly #turn: Turn;
  readonly #attempt: Attempt;
  #ended = false;

  constructor(turn: Turn, purpose: Purpose, candidate: Candidate, attempt: Attempt) {
    const { model, runtime } = turn.cell.catalog.get(candidate.model) as CatalogEntry;
    const { principal, signal } = turn.caller;
    this.model = model;
    this.call = { workspace: principal.workspace, principal: principal.id, signal };
    this.observer = turn.cell.observer.roundTrip(turn, { purpose, candidate, runtime });
    this.#turn = turn;
    this.#attempt = attempt;
  }

  answered(finish?: FinishReason): void {
    this.#attempt.result = "answered";
    this.#end({ usage: this.usage, finish });
  }

  failed(error: unknown): void {
    if (!this.call.signal.aborted) {
      this.#attempt.result = noticeOf(error).code;
      this.#end({ usage: this.usage, error: this.#attempt.result });
    }
    this.abandon();
  }

  /** Counts the tokens so far, unless the round-trip has ended already. */
  abandon(): void {
    if (!this.#ended) this.#end({ usage: this.usage, error: "aborted" });
  }

  #end(result: Parameters<RoundTripObserver["ended"]>[0]): void {
    this.#ended = true;
    const total = this.#turn.usage;
    total.inputTokens += this.usage.inputTokens;
    total.cachedTokens += this.usage.cachedTokens;
    total.outputTokens += this.usage.outputTokens;
    this.observer.ended(result);
  }
}

/**
 * Walks the route until a model gives its first output, each try on disk before it is made. There is no failover
 * after that, so two answers are never spliced. The caller ends the round-trip that is returned.
 */
export async function firstToRespond<Output>(
  turn: Turn,
  purpose: Purpose,
  { candidates, attempts }: Routed,
  ask: (trip: RoundTrip) => Promise<Output>,
): Promise<{ trip: RoundTrip; output: Output }> {
  let failure: unknown;
  for (const candidate of candidates) {
    turn.caller.signal.throwIfAborted();
    const modelDigest = turn.cell.catalog.get(candidate.model)?.digest ?? null;
    const attempt = { model: candidate.model, route: candidate.route, modelDigest, result: "started" };
    attempts.push(attempt);
    turn.candidate = candidate;
    await openRecord(turn);
    const trip = new RoundTrip(turn, purpose, candidate, attempt);
    try {
      const output = await ask(trip);
      trip.observer.firstOutput();
      return { trip, output };
    } catch (error) {
      trip.failed(error);
      if (!worthFailover.has(noticeOf(error).code)) throw error;
      failure = error;
    }
  }
  throw failure;
}
