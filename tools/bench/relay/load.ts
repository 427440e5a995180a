import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Defer } from "../cleanup.ts";
import type { Latency } from "../measures.ts";
import type { Texts } from "../text.ts";
import { ask, bodyOf, headersOf, promptOf, slot, type Target, type Turn } from "./client.ts";
import { type Dialect, dialects, type Message } from "./dialects.ts";
import { lastWord } from "./script.ts";

/** A conversation has `steps` requests. Each repeats the last, and adds an answer and a prompt of `length`. */
export type Load = { dialect: Dialect; stream: boolean; length: number; steps: number };

export type Driven = Latency & { turns: number; perSecond: number };

export const connections = 32;

const script = fileURLToPath(new URL("load.lua", import.meta.url));
const maxConversations = 500;
const templateBytes = 8e6;

/** Always as wide as the slot, so that the content's length holds. */
let nextNumber = 10_000_000;

function turnsOf({ dialect, stream, length, steps }: Load, texts: Texts): Turn[] {
  const conversations = Math.min(maxConversations, Math.ceil(templateBytes / (length * steps * steps)));
  return Array.from({ length: conversations }, (_, conversation) => {
    const messages = Array.from({ length: 2 * steps - 1 }, (_, at): Message => {
      const text = texts(length - 100, conversation * 2 * steps + at);
      if (at % 2 === 1) return { role: "assistant", content: `On item ${slot}: ${text}` };
      return { role: "user", content: promptOf(text, slot) };
    });
    return Array.from({ length: steps }, (_, step) => ({ dialect, stream, messages: messages.slice(0, 2 * step + 1) }));
  }).flat();
}

function templateOf(target: Target, turn: Turn): string {
  const body = bodyOf(target, turn);
  const url = new URL(target.url + dialects[turn.dialect].path);
  const headers = { host: url.host, ...headersOf(target), "content-length": Buffer.byteLength(body) };
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  return `POST ${url.pathname} HTTP/1.1\r\n${lines.join("")}\r\n${body.replaceAll(slot, "\x01")}\x02`;
}

/** Checks one answer word for word, and returns a function that runs wrk. Any failed or unfinished answer fails a run. */
export async function prepareLoad(
  defer: Defer,
  target: Target,
  load: Load,
  texts: Texts,
): Promise<(seconds: number) => Promise<Driven>> {
  const turns = turnsOf(target.kind === "plain" ? { ...load, dialect: "chat" } : load, texts);
  await ask(target, { turn: turns.at(-1) as Turn });
  const folder = await mkdtemp(join(tmpdir(), "cloister-load-"));
  defer(() => rm(folder, { recursive: true }));
  const file = join(folder, "requests");
  await writeFile(file, turns.map((turn) => templateOf(target, turn)).join(""));
  return async (seconds) => {
    const options = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout", "60s", "-s", script, target.url];
    const given = [file, load.steps, connections, nextNumber, lastWord].map(String);
    const { stdout } = await promisify(execFile)("wrk", [...options, "--", ...given]);
    const result = /RESULT\s(.*)/.exec(stdout)?.[1]?.split("\t").map(Number) ?? [];
    const [answered = 0, micros = 1, median = 0, p99 = 0, failed] = result;
    if (failed === undefined) throw new Error(`wrk gave no result: ${stdout}`);
    if (failed > 0) throw new Error(`${failed} requests failed, with ${answered} answered.`);
    nextNumber = 10_000_000 + ((nextNumber + answered + 3 * connections) % 50_000_000);
    return { turns: answered, perSecond: answered / (micros / 1e6), medianMs: median / 1000, p99Ms: p99 / 1000 };
  };
}
