import type { Clearance } from "../guard/clear.ts";
import type { GuardedModel } from "../guard/cleared.ts";
import type { Candidate } from "../policy/facts.ts";
import type { Attempt } from "../proof/receipt.ts";
import { defaultOutputTokens, likelyTokens, type Size } from "./estimate.ts";
import { type Routed, requireStillPermitted } from "./guards.ts";
import type { Inspection } from "./inspection.ts";
import type { FinishReason, ModelCall, Usage } from "./model.ts";
import { Fault, type NoticeCode, noticeOf } from "./notice.ts";
import type { CatalogEntry, RoundTripObserver } from "./ports.ts";
import { costOf, type Reservation } from "./quota.ts";
import { openRecord } from "./record.ts";
import type { Turn } from "./turn.ts";

/** Failures after which the next model on the route may do better. A cost budget stops only the models that cost. */
const worthFailover: Record<Candidate["route"], NoticeCode[]> = {
  local: ["model_unavailable", "overloaded", "context_length_exceeded"],
  relay: ["model_unavailable", "usage_limit"],
};

export function mayFailOver({ caller }: Turn, { route }: Candidate, error: unknown): boolean {
  return (
    !caller.signal.aborted && error instanceof Fault && !error.final && worthFailover[route].includes(error.notice.code)
  );
}

export type Work<Request> = {
  routed: Routed;
  inspection: Inspection<Request>;
  size: Size;
  /** The caller's limit on the answer: absent if none, and 0 where there is no answer to count. */
  maxTokens: number | undefined;
};

/** One call to one model, from its reservation to its account. */
export class RoundTrip<Request> {
  usage: Usage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };
  readonly attempt: Attempt;
  readonly #turn: Turn;
  readonly #work: Work<Request>;
  readonly #candidate: Candidate;
  readonly #entry: CatalogEntry;
  #reservation: Reservation | undefined;
  #observer: RoundTripObserver | undefined;

  constructor(turn: Turn, work: Work<Request>, candidate: Candidate) {
    this.#turn = turn;
    this.#work = work;
    this.#candidate = candidate;
    this.#entry = work.routed.catalog.get(candidate.model) as CatalogEntry;
    this.attempt = {
      model: candidate.model,
      route: candidate.route,
      modelDigest: this.#entry.digest,
      result: "started",
    };
    work.routed.attempts.push(this.attempt);
  }

  /** Reserves, clears and records, in that order, and only then lets `ask` reach the model. */
  async begin<Output>(ask: Ask<Request, Output>): Promise<Output> {
    const turn = this.#turn;
    const { routed, inspection, size, maxTokens } = this.#work;
    const { model, runtime, price, maxOutputTokens = defaultOutputTokens } = this.#entry;
    const { principal, signal, streamed } = turn.caller;
    signal.throwIfAborted();
    this.#reservation = await turn.cell.quota.reserve(turn, {
      size,
      maxTokens,
      maxOutputTokens,
      price,
      relayed: this.#candidate.route === "relay",
    });
    const { request, aliases } = await inspection.clearFor(this.#candidate);
    if (aliases) this.attempt.redactions = aliases.counts;
    turn.candidate = this.#candidate;
    await openRecord(turn, this.#reservation.atMost);
    if (this.#reservation.confirm) await this.#reservation.confirm();
    requireStillPermitted(turn, routed, this.#candidate);
    signal.throwIfAborted();

    this.#observer = turn.cell.observer.roundTrip(turn, {
      purpose: routed.facts.purpose,
      candidate: this.#candidate,
      runtime,
    });
    const call = {
      workspace: principal.workspace,
      principal: principal.id,
      session: turn.session?.id,
      signal,
      streamed,
      traceparent: this.#observer.traceparent ?? turn.caller.traceparent,
    };
    // A route never leads to a model that the cell has no adapter for.
    const output = await ask({
      model: model as GuardedModel,
      request,
      aliases,
      call,
      maxTokens: this.#reservation.maxTokens,
    });
    this.#observer.firstOutput();
    return output;
  }

  answered(finish?: FinishReason): void {
    this.attempt.result = "answered";
    this.#end({ finish });
  }

  failed(error: unknown): void {
    if (!this.#turn.caller.signal.aborted) {
      this.attempt.result = noticeOf(error).code;
      this.#end({ error: this.attempt.result });
    }
    this.abandon();
  }

  /** Counts the tokens so far, unless the round-trip has ended already. */
  abandon(): void {
    // A provider has worked on a prompt that it was sent, and on an answer that it was writing unseen.
    if (this.#observer && (this.#candidate.route === "relay" || this.#entry.digest === null)) {
      this.usage.inputTokens ||= likelyTokens(this.#work.size);
      if (this.#turn.caller.streamed === false)
        this.usage.outputTokens ||= this.#reservation?.atMost?.usage.outputTokens ?? 0;
    }
    this.#end({ error: "aborted" });
  }

  #end(result: { finish?: FinishReason | undefined; error?: string }): void {
    if (!this.#reservation) return;
    // A lender may have gone on after the last that was heard of it, so a budget is charged as for a crash.
    const unheard =
      this.#observer &&
      this.#candidate.model.includes("@") &&
      (result.error === "aborted" || result.error === "model_unavailable");
    const usage = (unheard && this.#reservation.atMost?.usage) || this.usage;
    const total = this.#turn.usage;
    const cost = costOf(usage, this.#entry.price);
    total.inputTokens += usage.inputTokens;
    total.cachedTokens += usage.cachedTokens;
    total.outputTokens += usage.outputTokens;
    this.#turn.costMicros += cost;
    this.#reservation.settle(usage.inputTokens + usage.outputTokens, cost);
    this.#observer?.ended({ usage, costMicros: cost, ...result });
    this.#reservation = this.#observer = undefined;
  }
}

type Ask<Request, Output> = (
  ready: Clearance<Request> & { model: GuardedModel; call: ModelCall; maxTokens: number | undefined },
) => Promise<Output>;

/**
 * Walks the route until a model gives its first output. There is no failover after that, so two answers are never
 * spliced. The caller ends the round-trip that is returned.
 */
export async function firstToRespond<Request, Output>(
  turn: Turn,
  work: Work<Request>,
  ask: Ask<Request, Output>,
): Promise<{ trip: RoundTrip<Request>; output: Output }> {
  let failure: unknown;
  for (const candidate of work.routed.candidates) {
    const trip = new RoundTrip(turn, work, candidate);
    try {
      return { trip, output: await trip.begin(ask) };
    } catch (error) {
      trip.failed(error);
      if (!mayFailOver(turn, candidate, error)) throw error;
      failure = error;
    }
  }
  throw failure;
}
