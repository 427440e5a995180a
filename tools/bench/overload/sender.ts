import { Pool } from "undici";
import type { Defer } from "../cleanup.ts";
import { bodyOf, headersOf, promptOf, slot, type Target } from "../relay/client.ts";
import { dialects } from "../relay/dialects.ts";
import type { Texts } from "../text.ts";

export type Work = { length: number; maxTokens?: number; patienceMs: number };

/** A status with its notice's code, or what went wrong on the way. */
export type Outcome = { outcome: string; tookMs: number; endMs: number };

export type Sender = () => Promise<Outcome>;

export const answered = "200";
export const notSent = "not sent: 4,000 are waiting";

const maxWaiting = 4000;
const variants = 64;

/** Sends a turn that never repeats, for little more than the cost of copying it. Each sender has its own connections. */
export function senderOf(defer: Defer, target: Target, { length, maxTokens, patienceMs }: Work, texts: Texts): Sender {
  const pool = new Pool(target.url, { headersTimeout: patienceMs, bodyTimeout: patienceMs });
  defer(() => pool.destroy());
  const bodies = Array.from({ length: variants }, (_, seed) => {
    const messages = [{ role: "user" as const, content: promptOf(texts(length - 100, seed), slot) }];
    const body = bodyOf(target, { dialect: "chat", stream: false, messages }, { max_tokens: maxTokens });
    return body.split(slot).map((part) => Buffer.from(part));
  });
  let [sent, waiting] = [0, 0];
  const request = async (): Promise<string> => {
    const number = Buffer.from(String(++sent));
    const parts = (bodies[sent % variants] as Buffer[]).flatMap((part, at) => (at === 0 ? [part] : [number, part]));
    const { statusCode, body } = await pool.request({
      method: "POST",
      path: dialects.chat.path,
      headers: headersOf(target, sent),
      body: Buffer.concat(parts),
    });
    const text = await body.text();
    return statusCode === 200 ? answered : `${statusCode} ${JSON.parse(text).error.code}`;
  };
  return async () => {
    const startMs = performance.now();
    if (waiting >= maxWaiting) return { outcome: notSent, tookMs: 0, endMs: startMs };
    waiting++;
    const outcome = await request().catch((error) => `${error.code ?? error.name}`);
    waiting--;
    const endMs = performance.now();
    return { outcome, tookMs: endMs - startMs, endMs };
  };
}
