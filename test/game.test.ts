import "./support/seed.ts";
import fc from "fast-check";
import { expect, it } from "vitest";
import { openingLine, replay, tickLine } from "../cells/game/log.ts";
import { advance, begin, digestOf, isOver, propose } from "../cells/game/resolver.ts";
import { type Abbey, lootOf, rooms, vespers } from "../cells/game/vespers.ts";
import { vespersCast } from "../cells/game/vespers-cast.ts";

function played(seed: number, picks: number[]) {
  let [state, log, at] = [begin(vespers, seed), [openingLine(vespers, seed)], 0];
  while (!isOver(vespers, state) && at < picks.length) {
    for (const [actor, legal] of Object.entries(vespers.legal(state.world))) {
      const move = legal[(picks[at++] ?? 0) % legal.length]!;
      state = propose(vespers, state, { actor, tick: state.tick, move }).state;
    }
    const after = advance(vespers, state);
    log.push(tickLine(state, after));
    state = after;
  }
  return { state, log };
}

const games = fc
  .tuple(fc.nat(), fc.array(fc.nat(), { minLength: 8, maxLength: 70, size: "max" }))
  .map((each) => played(...each));

it("replays a log to the same state, also as Windows saves it", () => {
  fc.assert(
    fc.property(games, ({ state, log }) => {
      const replayed = replay(vespers, `\ufeff${log.join("\n").replaceAll("\n", "\r\n")}`);
      expect("states" in replayed && digestOf(replayed.states.at(-1))).toBe(digestOf(state));
    }),
  );
});

it("names the line of a log whose move was changed, even to one with the same effect", () => {
  fc.assert(
    fc.property(games, fc.nat(), fc.integer({ min: 1, max: 8 }), ({ log }, pick, shift) => {
      const at = 1 + (pick % (log.length - 1));
      const line = JSON.parse(log[at]!);
      line.moves.abbot = rooms[(rooms.indexOf(line.moves.abbot) + shift) % rooms.length];
      expect(replay(vespers, log.with(at, `${JSON.stringify(line)}\n`).join(""))).toMatchObject({ line: at + 1 });
      expect(replay(vespers, log.toSpliced(at, 0, log[at]!).join(""))).toMatchObject({ line: at + 2 });
    }),
  );
});

it("changes nothing for a proposal that is illegal, stale, early or an actor's second", () => {
  const actors = fc.constantFrom("thief", "abbot", "novice", "constructor", "__proto__");
  const moves = fc.oneof(fc.constantFrom(...rooms, "steal", "leave", "throw gate"), fc.string());
  fc.assert(
    fc.property(games, actors, moves, fc.constantFrom(-1, 0, 0, 1), ({ state }, actor, move, late) => {
      const [hash, proposal] = [digestOf(state), { actor, move, tick: state.tick + late }];
      const legal = Object.entries(vespers.legal(state.world)).some(
        ([who, own]) => who === actor && own.includes(move),
      );
      const ruling = propose(vespers, state, proposal);
      const fair = legal && late === 0;
      expect([!ruling.rejected, digestOf(ruling.state) !== hash, digestOf(state)]).toEqual([fair, fair, hash]);
      expect(propose(vespers, ruling.state, proposal)).toEqual({ state: ruling.state, rejected: expect.any(String) });
    }),
    { numRuns: 300 },
  );
});

it("makes stealing loud, takes the cloak and then the thief, and tells only a near novice where he is", () => {
  const start: Abbey = {
    ...vespers.begin(1),
    at: { thief: "garden", abbot: "chapel", cook: "library", novice: "crypt" },
    relics: [{ name: "spoon", worth: 10, room: "garden" }],
  };
  const robbed = vespers.resolve(start, { thief: "steal" });
  expect([lootOf(start), lootOf(robbed), robbed.noise]).toEqual([0, 10, "garden"]);
  const seized = vespers.resolve(robbed, { abbot: "garden" });
  expect([seized.cloak, seized.ending, vespers.resolve(seized, {}).ending]).toEqual([false, null, "caught"]);
  const told = ["abbot", "novice"].map((monk) => vespersCast("auto").brief(start, monk).includes("breathing"));
  expect(told).toEqual([false, true]);
});
