import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { overlap } from "./prefix.ts";
import { type Prompt, type Sequence, Sequences } from "./sequences.ts";
import type { States } from "./state-files.ts";

/** A token spells its own digits, and 0 is a control token. */
const speller = { spelling: (token: number) => (token === 0 ? undefined : String(token)) };
const run = (from: number, length: number) => Array.from({ length }, (_, index) => from + index);

function open(count: number, rewinds = true, shelfTokens = 0) {
  const memory: number[][] = Array.from({ length: count }, () => []);
  const port = {
    canRewind: () => rewinds,
    rewind: (id: number, tokens: number) => !!memory[id]!.splice(tokens),
    async copy(source: number, target: number) {
      memory[target] = [...memory[source]!];
    },
  };
  const shelf = { tokens: 0, saves: 0 };
  const states: States = {
    maxTokens: shelfTokens,
    hasRoom: (tokens) => shelf.tokens + tokens <= shelfTokens,
    async save(id, tokens) {
      if (!this.hasRoom(tokens)) return undefined;
      let saved: number[] | undefined = [...memory[id]!];
      shelf.tokens += tokens;
      shelf.saves++;
      return {
        async restore(target) {
          memory[target] = [...saved!];
          return true;
        },
        free() {
          shelf.tokens -= saved!.length;
          saved = undefined;
        },
      };
    },
  };
  const sequences = new Sequences(port, speller, { count, contextTokens: 1000, copyPasses: 0.5, states });
  const start = async (tokens: number[], more: Partial<Prompt> = {}) => {
    const prompt = {
      workspace: "w",
      principal: "p",
      session: "",
      borrowed: false,
      tokens,
      sharedTokens: 0,
      exact: true,
      ...more,
    };
    const { sequence, cachedTokens } = (await sequences.claim(prompt))!;
    for (const held of [memory[sequence.id]!, sequence.tokens]) held.push(...tokens.slice(cachedTokens));
    return { sequence, cachedTokens };
  };
  const turn = async (tokens: number[], more: Partial<Prompt> = {}) => {
    const { sequence, cachedTokens } = await start(tokens, more);
    sequences.release(sequence);
    return cachedTokens;
  };
  return { sequences, memory, shelf, start, turn };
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

describe("an evicted prefix", () => {
  const [a, b, c] = [run(1000, 200), run(2000, 200), run(3000, 200)] as const;

  it("comes back only for its principal in its workspace, and not for a borrower", async () => {
    const { turn } = open(1, true, 5000);
    const shared = { sharedTokens: 150 };
    await turn(a, shared);
    await turn(b, { borrowed: true });
    await turn(c);
    const strangers = [{ principal: "q" }, { workspace: "x" }];
    for (const stranger of strangers) expect(await turn([...a, 7], { ...shared, ...stranger })).toBe(0);
    expect([await turn([...a, 7], shared), await turn([...b, 7], { borrowed: true })]).toEqual([200, 0]);
  });

  it("is saved before the turn that evicts it, and gives way to newer ones", async () => {
    const { turn, sequences, shelf } = open(1, true, 450);
    for (const tokens of [a, b, c]) {
      const { saves } = shelf;
      await turn(tokens);
      expect(shelf.saves).toBe(saves);
      await sequences.tidy();
    }
    expect([await turn([...b, 7]), await turn([...c, 7]), await turn([...a, 7])]).toEqual([200, 200, 0]);
  });

  it("goes with its session, as an idle one does, and a running one once it ends", async () => {
    const { turn, start, sequences, shelf, memory } = open(2, true, 5000);
    for (const tokens of [a, b]) await turn(tokens, { session: "gone" });
    const { sequence } = await start(c, { session: "gone" });
    expect(shelf.tokens).toBe(200);
    sequences.forget(new Set(["gone"]));
    expect([shelf.tokens, memory.flat(), sequences.sessions]).toEqual([0, c, ["gone"]]);
    sequences.release(sequence);
    sequences.forget(new Set(["gone"]));
    expect([memory.flat(), sequences.sessions]).toEqual([[], []]);
  });
});

it("holds exactly each prompt, keeps principals apart and closes gaps, whatever the order of turns", () => {
  const blocks = fc.array(fc.integer({ min: 1, max: 2 }), { minLength: 1, maxLength: 4 });
  const step = fc.record({ blocks, principal: fc.constantFrom("a", "b", "c"), end: fc.option(fc.nat(4), { freq: 2 }) });
  return fc.assert(
    fc.asyncProperty(
      fc.array(step, { maxLength: 40, size: "max" }),
      fc.constantFrom(0, 400, 5000),
      async (steps, shelfTokens) => {
        const { sequences, memory, start } = open(5, true, shelfTokens);
        const running: { sequence: Sequence; tokens: number[] }[] = [];
        const asked: { principal: string; tokens: number[] }[] = [];
        for (const { blocks, principal, end } of steps) {
          if (end !== null || running.length === 5) {
            for (const { sequence } of running.splice(end ?? 0, 1)) sequences.release(sequence);
          } else {
            const tokens = [...run(1, 10), ...blocks.flatMap((block) => run(block * 100, shelfTokens > 0 ? 80 : 15))];
            const { sequence, cachedTokens } = await start(tokens, { principal, sharedTokens: 10 });
            const own = asked.filter((each) => each.principal === principal);
            expect(cachedTokens).toBeLessThanOrEqual(
              Math.max(10, ...own.map((each) => overlap(each.tokens, tokens).held)),
            );
            running.push({ sequence, tokens });
            asked.push({ principal, tokens });
          }
          await sequences.compact();
          await sequences.tidy();
          for (const { sequence, tokens } of running) expect(memory[sequence.id]!.join()).toBe(tokens.join());
        }
        for (let steps = 0; steps < 20; steps++) await sequences.compact();
        const ids = running.map(({ sequence }) => sequence.id);
        expect(Math.max(...ids) - Math.min(...ids)).toBeLessThan(running.length === 4 ? 5 : ids.length);
      },
    ),
  );
});
