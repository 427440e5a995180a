import { createParser } from "eventsource-parser";
import { type Dispatcher, request } from "undici";
import type { Texts } from "../text.ts";
import { type Dialect, dialects, type Message } from "./dialects.ts";
import { alias, cue, lastWord, type Pace, paces, tokensOf } from "./script.ts";

export type Target = {
  name: string;
  /** The yardstick and the vendor speak only chat. Only Cloister must restore the vendor's alias. */
  kind: "cloister" | "peer" | "plain";
  url: string;
  keys: string[];
  model: string;
  headers: Record<string, string>;
  /** Empty for a peer on another machine. */
  pids: number[];
};

export type Turn = { dialect: Dialect; stream: boolean; messages: Message[] };

const patienceMs = 60_000;
const email = /clerk\w+@example\.org/;

/** Stands for the number in a prompt that is written once and sent many times. */
export const slot = "NNNNNNNN";

/** Each has a number of its own, so that nothing remembered from one prompt speeds up another. */
export function promptOf(text: string, number: number | string): string {
  return `Item ${number}. Reply to clerk${number}@example.org and pay NL91 ABNA 0417 1643 00. ${text}`;
}

let asked = 0;

export function freshMessages(texts: Texts, length: number, more = ""): Message[] {
  asked++;
  return [{ role: "user", content: promptOf(`${texts(length - 100, asked)} ${more}`, asked) }];
}

export function bodyOf({ model }: Target, { dialect, stream, messages }: Turn, more: object = {}): string {
  return JSON.stringify({ model, stream, ...dialects[dialect].body(messages), ...more });
}

export function headersOf({ keys, headers }: Target, at = 0): Record<string, string> {
  return {
    "content-type": "application/json",
    "anthropic-version": "2023-06-01",
    authorization: `Bearer ${keys[at % keys.length]}`,
    ...headers,
  };
}

let sent = 0;

/** Takes the target's keys in rotation. */
export function send(
  target: Target,
  dialect: Dialect,
  body: string | Buffer,
  timeoutMs = patienceMs,
): Promise<Dispatcher.ResponseData> {
  const timeouts = { headersTimeout: timeoutMs, bodyTimeout: timeoutMs };
  return request(target.url + dialects[dialect].path, {
    method: "POST",
    headers: headersOf(target, sent++),
    body,
    ...timeouts,
  });
}

export type Asked = { turn: Turn; pace?: Pace; onFirstText?(): void };

export type Timing = { firstMs: number; wholeMs: number };

/** One turn. Throws unless the answer is all that the vendor said. */
export async function ask(target: Target, { turn, pace = "instant", onFirstText }: Asked): Promise<Timing> {
  const body = bodyOf(target, turn);
  const wire = dialects[turn.dialect];
  const startMs = performance.now();
  const response = await send(target, turn.dialect, body);
  if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${await response.body.text()}`);
  let [text, firstMs] = ["", 0];
  const heard = (more = ""): void => {
    if (more && !text) {
      firstMs = performance.now() - startMs;
      onFirstText?.();
    }
    text += more ?? "";
  };
  if (turn.stream) {
    const parser = createParser({
      onEvent: ({ data }): void => heard(data === "[DONE]" ? "" : wire.textOfEvent(JSON.parse(data))),
    });
    const decoder = new TextDecoder();
    for await (const bytes of response.body) parser.feed(decoder.decode(bytes, { stream: true }));
  } else heard(wire.textOfAnswer(await response.body.json()));
  const wholeMs = performance.now() - startMs;
  const restored = target.kind === "cloister" ? (email.exec(body)?.[0] ?? alias) : alias;
  if (text.trim() !== tokensOf(paces[pace].tokens).join("").replaceAll(alias, restored))
    throw new Error(`The answer is ${text.endsWith(lastWord) ? "wrong" : "incomplete"}: "${text.slice(0, 120)}"`);
  return { firstMs, wholeMs };
}

/** A streamed chat turn of 2 KB whose tokens come one by one. */
export function paced(texts: Texts, pace: Pace): Asked {
  return { pace, turn: { dialect: "chat", stream: true, messages: freshMessages(texts, 2000, cue(pace)) } };
}
