import fc from "fast-check";
import { expect, it } from "vitest";
import { overlap } from "./prefix.ts";
import { type Prompt, type Sequence, Sequences } from "./sequences.ts";

/** A token spells its own digits, and 0 is a control token. */
const speller = { spelling: (token: number) => (token === 0 ? undefined : String(token)) };
const run = (from: number, length: number) => Array.from({ length }, (_, index) => from + index);

function open(count: number, rewinds = true) {
  const memory: number[][] = Array.from({ length: count }, () => []);
  const port = {
    canRewind: () => rewinds,
    rewind: (id: number, tokens: number) => !!memory[id]!.splice(tokens),
    async copy(source: number, target: number) {
      memory[target] = [...memory[source]!];
    },
  };
  const sequences = new Sequences(port, speller, { count, contextTokens: 1000, copyPasses: 0.5 });
  const start = async (tokens: number[], more: Partial<Prompt> = {}) => {
    const prompt = { workspace: "w", principal: "p", tokens, sharedTokens: 0, exact: true, ...more };
    const { sequence, cachedTokens } = (await sequences.claim(prompt))!;
    for (const held of [memory[sequence.id]!, sequence.tokens]) held.push(...tokens.slice(cachedTokens));
    return { sequence, cachedTokens };
  };
  const turn = async (tokens: number[], more: Partial<Prompt> = {}) => {
    const { sequence, cachedTokens } = await start(tokens, more);
    sequences.release(sequence);
    return cachedTokens;
  };
  return { sequences, memory, start, turn };
}

it("matches another spelling of the same text, but never of a control token", () => {
  expect(overlap([1, 2, 34, 5, 6], [1, 23, 4, 5, 7, 8], speller)).toEqual({ held: 4, covered: 4 });
  expect(overlap([1, 2, 3, 4], [123, 4, 5], speller)).toEqual({ held: 4, covered: 2 });
  expect(overlap([1, 2, 3], [123], speller)).toEqual({ held: 0, covered: 0 });
  expect(overlap([1, 0, 2], [102, 3], speller)).toEqual({ held: 0, covered: 0 });
});

it("keeps as many conversations as it has sequences, though they begin alike", async () => {
  const { turn } = open(3);
  const conversations = [100, 200, 300].map((from) => [...run(1, 200), ...run(from * 10, 20)]);
  const cached = [];
  for (const tokens of [...conversations, ...conversations.map((each) => [...each, 7])])
    cached.push(await turn(tokens));
  expect(cached).toEqual([0, 200, 200, 220, 220, 220]);
});

it("moves a long conversation aside for a turn that needs its place", async () => {
  const { start, turn, sequences } = open(4);
  const first = await start(run(100, 5));
  const long = await start(run(200, 100));
  const third = await start(run(400, 5));
  sequences.release(long.sequence);
  const newcomer = await start(run(500, 5));
  expect([first, newcomer, third].map(({ sequence }) => sequence.id)).toEqual([0, 1, 2]);
  expect(await turn(run(200, 110))).toBe(100);
});

it("reuses a state that cannot be rewound only when the prompt extends it", async () => {
  const { turn } = open(1, false);
  expect([await turn(run(1, 20)), await turn(run(1, 30)), await turn(run(1, 25))]).toEqual([0, 20, 0]);
});

it("holds exactly each prompt, keeps principals apart and closes gaps, whatever the order of turns", () => {
  const blocks = fc.array(fc.integer({ min: 1, max: 2 }), { minLength: 1, maxLength: 4 });
  const step = fc.record({ blocks, principal: fc.constantFrom("a", "b", "c"), end: fc.option(fc.nat(4), { freq: 2 }) });
  return fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 40, size: "max" }), async (steps) => {
      const { sequences, memory, start } = open(5);
      const running: { sequence: Sequence; tokens: number[] }[] = [];
      const asked: { principal: string; tokens: number[] }[] = [];
      for (const { blocks, principal, end } of steps) {
        if (end !== null || running.length === 5) {
          for (const { sequence } of running.splice(end ?? 0, 1)) sequences.release(sequence);
        } else {
          const tokens = [...run(1, 10), ...blocks.flatMap((block) => run(block * 100, 15))];
          const { sequence, cachedTokens } = await start(tokens, { principal, sharedTokens: 10 });
          const own = asked.filter((each) => each.principal === principal);
          expect(cachedTokens).toBeLessThanOrEqual(
            Math.max(10, ...own.map((each) => overlap(each.tokens, tokens).held)),
          );
          running.push({ sequence, tokens });
          asked.push({ principal, tokens });
        }
        await sequences.compact();
        for (const { sequence, tokens } of running) expect(memory[sequence.id]).toEqual(tokens);
      }
      for (let steps = 0; steps < 20; steps++) await sequences.compact();
      const ids = running.map(({ sequence }) => sequence.id);
      expect(Math.max(...ids) - Math.min(...ids)).toBeLessThan(running.length === 4 ? 5 : ids.length);
    }),
  );
});
