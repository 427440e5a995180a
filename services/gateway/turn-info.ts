import type { z } from "zod";
import type { Candidate } from "../../cells/policy/facts.ts";
import { verdictOf } from "../../cells/turn/cascade.ts";
import { plainName } from "../../cells/turn/site.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import type { turnInfoSchema } from "./fields.ts";

/** These hold once the turn has reached a model. */
export function answeringModel(turn: Turn): string {
  return plainName((turn.candidate as Candidate).model);
}

export function turnInfo(turn: Turn): z.output<typeof turnInfoSchema> {
  const { route, degraded } = turn.candidate as Candidate;
  return { receipt: turn.id, route, degraded, ...verdictOf(turn) };
}

export function createdSeconds(turn: Turn): number {
  return Math.floor(turn.startedAtMs / 1000);
}
