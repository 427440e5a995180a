import { z } from "zod";
import type { Clock } from "../../cells/actor/clock.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { type Peers, single, Unreachable } from "../fabric/peers.ts";
import { within } from "./patience.ts";
import { dayMs } from "./periods.ts";

const maxMessageBytes = 8192;

/** A cell whose clock is further out than this gets no allowance. */
const maxSkewMs = 2 * dayMs;

const amount = z.int().min(0);
const name = z.string().max(1024);
const period = {
  counter: z.object({ owner: name, measure: z.enum(["tokens", "cost"]), window: z.enum(["day", "month"]) }),
  atMs: amount,
};

/** From a holder to the keeper. It has `spent` so much, and needs an allowance of `wanted` in all. */
export const ask = {
  method: "quota.ask",
  limitMs: 8000,
  request: z.object({
    ...period,
    spender: z.object({ workspace: name, user: name, key: name, groups: z.array(name).optional() }),
    limit: amount,
    spent: amount,
    wanted: amount,
  }),
  /** `last`: nothing more is free, though other cells' `running` turns may give some back. */
  answer: z.object({
    allowed: amount,
    revision: amount,
    under: amount,
    others: amount,
    last: z.boolean(),
    running: amount,
  }),
};

/** From the keeper to a holder. */
export const recall = {
  method: "quota.recall",
  limitMs: 2000,
  request: z.object({ ...period, revision: amount }),
  answer: z.object({ spent: amount, reserved: amount, revision: amount }),
};

export type Ask = z.output<typeof ask.request>;
export type Answer = z.output<typeof ask.answer>;

type Method<Request, Reply> = {
  method: string;
  limitMs: number;
  request: z.ZodType<Request>;
  answer: z.ZodType<Reply>;
};

export type Link = { peers: Peers; clock: Clock };

/** Tries the cell's replicas in turn. Both methods are safe to run twice. */
export function callCell<Request, Reply>(
  { peers, clock }: Link,
  cell: string,
  { method, limitMs, answer }: Method<Request, Reply>,
  request: Request,
): Promise<Reply> {
  return within(clock, limitMs, async (signal) => {
    let failure: unknown = new Unreachable(`No process of ${cell} is live.`);
    for (const member of peers.live().filter((each) => each.cell === cell)) {
      signal.throwIfAborted();
      try {
        return decode(answer, await single(peers.call(member, method, encode(request), signal)));
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  });
}

export function serveCells<Request extends { atMs: number }, Reply>(
  { peers, clock }: Link,
  { method, request }: Method<Request, Reply>,
  handle: (request: Request, cell: string) => Promise<Reply>,
): void {
  peers.serve(method, async function* (bytes, from) {
    const parsed = decode(request, bytes);
    if (Math.abs(parsed.atMs - clock.nowMs()) > maxSkewMs)
      throw new Fault(notice("invalid_request", "The two cells' clocks are more than two days apart."));
    yield encode(await handle(parsed, from.cell));
  });
}

function encode(message: unknown): Uint8Array {
  return new TextEncoder().encode(JSON.stringify(message));
}

function decode<Message>(schema: z.ZodType<Message>, bytes: Uint8Array): Message {
  try {
    if (bytes.length <= maxMessageBytes) return schema.parse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    // The parser's message would quote the input.
  }
  throw new Fault(notice("invalid_request", "A message about an allowance is malformed or too long."));
}
