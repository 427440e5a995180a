// Actors propose, and only the resolver changes the world.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { canonical } from "../tools/arguments.ts";

/** From an actor to its move. One that is missing has passed. */
export type Moves = Record<string, string>;

/** A game's rules. They are pure, and a world is plain JSON. */
export type Rules<World> = {
  name: string;
  begin(seed: number): World;
  /** What each actor may propose now. Empty once the game is over. */
  legal(world: World): Record<string, string[]>;
  resolve(world: World, moves: Moves): World;
};

export type Proposal = { actor: string; tick: number; move: string };

/** `moves` are those accepted in this tick. `past` hashes all earlier ticks, so two games never share a state. */
export type State<World> = { tick: number; world: World; moves: Moves; past: string };

export type Ruling<World> = { state: State<World>; rejected?: string };

export function digestOf(value: unknown): string {
  return bytesToHex(sha256(utf8ToBytes(canonical(value))));
}

export function begin<World>(rules: Rules<World>, seed: number): State<World> {
  return { tick: 1, world: rules.begin(seed), moves: {}, past: digestOf([rules.name, seed]) };
}

export function isOver<World>(rules: Rules<World>, { world }: State<World>): boolean {
  return Object.keys(rules.legal(world)).length === 0;
}

/** A rejection returns the state that it was given. */
export function propose<World>(rules: Rules<World>, state: State<World>, proposal: Proposal): Ruling<World> {
  const { actor, tick, move } = proposal;
  const legal = new Map(Object.entries(rules.legal(state.world))).get(actor);
  if (tick !== state.tick) return { state, rejected: `It is for tick ${tick}, and this is tick ${state.tick}.` };
  if (!legal) return { state, rejected: "There is no such actor in play." };
  if (Object.hasOwn(state.moves, actor)) return { state, rejected: `The ${actor} has moved already.` };
  if (!legal.includes(move)) return { state, rejected: `The ${actor} cannot do that now.` };
  return { state: { ...state, moves: { ...state.moves, [actor]: move } } };
}

/** Ends the tick. All accepted moves take effect together, in whatever order they came. */
export function advance<World>(rules: Rules<World>, state: State<World>): State<World> {
  return { tick: state.tick + 1, world: rules.resolve(state.world, state.moves), moves: {}, past: digestOf(state) };
}
