import { randomInt } from "node:crypto";
import { appendFile, writeFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import type { RunView } from "../../../cells/council/view.ts";
import { type Cast, sceneOf } from "../../../cells/game/director.ts";
import { openingLine, replay, tickLine } from "../../../cells/game/log.ts";
import { advance, begin, digestOf, isOver, propose, type State } from "../../../cells/game/resolver.ts";
import { type Abbey, lootOf, monks, vespers } from "../../../cells/game/vespers.ts";
import { vespersCast } from "../../../cells/game/vespers-cast.ts";
import { boardOf, endingOf, instructions, moveOf } from "../../../cells/game/vespers-words.ts";
import { readTextFile } from "../../config/text-file.ts";
import type { Caller } from "../chat/over-http.ts";
import { countOf } from "../numbers.ts";
import { print, printJson, say } from "../output.ts";
import { callJson, withCaller } from "../reach.ts";
import { stopSignals } from "../stop-signals.ts";
import { follow, type Options, runPath } from "./follow.ts";

type Playing = Options & { seed?: string; model: string; log?: string; replay?: string };

type Night = State<Abbey>;

/** With --json, standard output holds only the outcome. */
const narratorOf = ({ json }: Options): typeof print => (json ? say : print);

export async function play(options: Playing): Promise<void> {
  if (options.replay !== undefined) return showReplay(options.replay, options);
  const seed = countOf("--seed", options.seed) ?? randomInt(1, 1_000_000);
  const [{ log }, tell, cast] = [options, narratorOf(options), vespersCast(options.model)];
  await withCaller(options, async (call) => {
    if (log) await writeFile(log, openingLine(vespers, seed));
    const { stop } = stopSignals();
    const terminal = createInterface({ input: process.stdin, output: process.stderr, signal: stop });
    terminal.on("SIGINT", () => process.emit("SIGINT"));
    const lines = terminal[Symbol.asyncIterator]();
    const read = async (): Promise<string | undefined> => {
      if (process.stdin.isTTY && process.stdin.readable && !stop.aborted) terminal.prompt();
      return stop.aborted ? undefined : (await lines.next()).value;
    };
    let state = begin(vespers, seed);
    tell(`${instructions}\nThe seed is ${seed}.`);
    try {
      while (!isOver(vespers, state)) {
        const planned = await monksMove(call, cast, state, stop, tell);
        const moved = planned && (await thiefMoves(planned, read, tell));
        if (!moved) break;
        state = advance(vespers, moved);
        if (log) await appendFile(log, tickLine(moved, state));
        for (const news of state.world.news) tell(news);
      }
    } finally {
      terminal.close();
    }
    printEnd(state, options);
  });
}

async function monksMove(
  call: Caller,
  cast: Cast<Abbey>,
  before: Night,
  stop: AbortSignal,
  tell: typeof print,
): Promise<Night | undefined> {
  const { request, proposalsIn } = sceneOf(vespers, cast, before);
  const { id } = await callJson<RunView>(call, "POST", "/council-runs", request);
  const run = await follow(call, id, stop).finally(() => callJson(call, "DELETE", runPath(id)));
  if (!run) return undefined;
  if (run.error) say(run.error.message);
  const state = proposalsIn(run).reduce((so, proposal) => propose(vespers, so, proposal).state, before);
  tell(`\n${boardOf(state)}`);
  for (const monk of ["abbot", "cook"] as const)
    tell(state.moves[monk] ? `The ${monk} mutters: "The ${state.moves[monk]}..."` : `The ${monk} has nodded off.`);
  return state;
}

async function thiefMoves(
  state: Night,
  read: () => Promise<string | undefined>,
  tell: typeof print,
): Promise<Night | undefined> {
  for (let typed = await read(); typed !== undefined; typed = await read()) {
    const move = moveOf(typed, state.world);
    if (move === "quit" || move === "q") break;
    if (!move) continue;
    const ruling = propose(vespers, state, { actor: "thief", tick: state.tick, move });
    if (!ruling.rejected) return ruling.state;
    const choices = vespers.legal(state.world).thief?.map((each) => each.replace(/ .*/, " ROOM"));
    tell(move === "help" ? instructions : `${ruling.rejected} Try: ${[...new Set(choices)].join(", ")}.`);
  }
  return undefined;
}

async function showReplay(file: string, options: Options): Promise<void> {
  const replayed = replay(vespers, await readTextFile(file, 1));
  if ("problem" in replayed) throw new Error(`${file}:${replayed.line}: ${replayed.problem}`);
  for (const { tick, world } of options.json ? [] : replayed.states) {
    const places = (["thief", ...monks] as const).map((actor) => `${actor} in the ${world.at[actor]}`);
    print([`${tick}: ${places.join(", ")}.`, ...world.news].join(" "));
  }
  printEnd(replayed.states.at(-1) as Night, options);
}

function printEnd(state: Night, { json }: Options): void {
  const [{ world, tick }, hash] = [state, digestOf(state)];
  if (json) printJson({ seed: world.seed, ticks: tick - 1, ending: world.ending, loot: lootOf(world), hash });
  else print(`\n${endingOf(world)}\nState hash: ${hash}`);
}
