import type { Candidate } from "../policy/facts.ts";
import { bestOf, isConfident } from "../proof/cascade.ts";
import type { Attempt } from "../proof/receipt.ts";
import type { Routed } from "./guards.ts";
import { Fault } from "./notice.ts";
import { mayFailOver } from "./round-trip.ts";
import type { Stage } from "./site.ts";
import type { Turn } from "./turn.ts";

export type Verdict = { confidence: number; partial: boolean };

/**
 * Has each model of the route write a whole answer, unseen, until one is confident, and returns the events of the one
 * answer that is kept. `ask` makes a round-trip along the route that it is given.
 */
export async function climb<Event>(
  turn: Turn,
  stages: readonly Stage[],
  routed: Routed,
  ask: (routed: Routed) => AsyncGenerator<Event[], Event[]>,
): Promise<Event[]> {
  const answers = new Map<Attempt, { candidate: Candidate; events: Event[] }>();
  let failure: unknown;
  for (const candidate of routed.candidates) {
    try {
      const events = await gathered(ask({ ...routed, candidates: [candidate] }));
      const attempt = routed.attempts.at(-1) as Attempt;
      attempt.threshold = (stages.find(({ model }) => model === candidate.model) as Stage).threshold;
      answers.set(attempt, { candidate, events });
      if (isConfident(attempt)) break;
    } catch (error) {
      failure = error;
      // An answer that has been paid for is not thrown away because a budget allows no second one.
      if (answers.size > 0 && outOfBudget(error)) break;
      if (!mayFailOver(turn, candidate, error)) throw error;
    }
  }
  const best = bestOf([...answers.keys()]);
  const kept = best && answers.get(best);
  if (!kept) throw failure;
  best.kept = true;
  turn.candidate = kept.candidate;
  return kept.events;
}

/** Of the turn's latest round-trip, if a cascade answered it. */
export function verdictOf({ decisions }: Pick<Turn, "decisions">): Verdict | undefined {
  const kept = decisions.findLast((each) => each.kind === "route")?.attempts.find((attempt) => attempt.kept);
  return kept && { confidence: kept.confidence ?? 0, partial: !isConfident(kept) };
}

function outOfBudget(error: unknown): boolean {
  return error instanceof Fault && (error.notice.code === "usage_limit" || error.notice.code === "rate_limited");
}

async function gathered<Event>(batches: AsyncGenerator<Event[], Event[]>): Promise<Event[]> {
  const events: Event[] = [];
  for (;;) {
    const { value, done } = await batches.next();
    events.push(...value);
    if (done) return events;
  }
}
