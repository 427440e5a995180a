// A game's log is JSON Lines: its opening, and then each tick's accepted moves with the hash of the state that followed.
import { z } from "zod";
import { advance, begin, digestOf, isOver, propose, type Rules, type State } from "./resolver.ts";

const openingSchema = z.strictObject({ game: z.string(), seed: z.int(), hash: z.string() });

const tickSchema = z.strictObject({ tick: z.int(), moves: z.record(z.string(), z.string()), hash: z.string() });

export type Replay<World> = { states: State<World>[] } | { line: number; problem: string };

export function openingLine<World>(rules: Rules<World>, seed: number): string {
  return `${JSON.stringify({ game: rules.name, seed, hash: digestOf(begin(rules, seed)) })}\n`;
}

export function tickLine<World>({ tick, moves }: State<World>, after: State<World>): string {
  return `${JSON.stringify({ tick, moves, hash: digestOf(after) })}\n`;
}

/** Every state that the game went through, or the first line that does not hold. It needs no model. */
export function replay<World>(rules: Rules<World>, log: string): Replay<World> {
  const states: State<World>[] = [];
  for (const [at, line] of log.split(/\r\n?|\n/).entries()) {
    if (!line.trim()) continue;
    const last = states.at(-1);
    const next = last ? ticked(rules, last, jsonOf(line)) : opened(rules, jsonOf(line));
    if (typeof next === "string") return { line: at + 1, problem: next };
    if (digestOf(next.state) !== next.hash) return { line: at + 1, problem: "It does not lead to the logged hash." };
    states.push(next.state);
  }
  return states.length > 0 ? { states } : { line: 1, problem: "The log is empty." };
}

type Claim<World> = { state: State<World>; hash: string } | string;

function opened<World>(rules: Rules<World>, line: unknown): Claim<World> {
  const { data } = openingSchema.safeParse(line);
  if (data?.game !== rules.name) return `It does not open a game of ${rules.name}.`;
  return { state: begin(rules, data.seed), hash: data.hash };
}

function ticked<World>(rules: Rules<World>, before: State<World>, line: unknown): Claim<World> {
  const { data } = tickSchema.safeParse(line);
  if (isOver(rules, before)) return "The game was over.";
  if (data?.tick !== before.tick) return `It is not tick ${before.tick}.`;
  let state = before;
  for (const [actor, move] of Object.entries(data.moves)) {
    const ruling = propose(rules, state, { actor, tick: data.tick, move });
    if (ruling.rejected) return ruling.rejected;
    state = ruling.state;
  }
  return { state: advance(rules, state), hash: data.hash };
}

function jsonOf(line: string): unknown {
  try {
    return JSON.parse(line.trim());
  } catch {
    return undefined;
  }
}
