import { z } from "zod";
import type { Member } from "../../cells/fabric/member.ts";
import { idSchema } from "../../cells/policy/words.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { custodyStates } from "../../cells/workspace/custody.ts";
import type { Peer, Peers } from "../fabric/peers.ts";

/** Longer than a lease. */
export const meetMs = 5000;

const pieceBytes = 2 ** 20;

/** Above any one row. */
const maxAnswerBytes = 400 * 2 ** 20;

const count = z.int().min(0);
const about = z.object({ workspace: idSchema });
const ofMove = about.extend({ move: z.string().max(64) });
const cursor = z.object({ after: z.array(z.union([z.string(), z.number()])).max(3), limit: z.int().min(1) });

const inventory = z.object({
  schema: z.string(),
  rows: z.record(z.string(), count),
  labels: z.array(z.string()),
  passageIds: z.tuple([count, count]),
  instructions: z.object({ text: z.string().nullable(), changedAtMs: count }).optional(),
});

/** What a workspace's home asks of the cell that has its content. Each is safe to repeat. */
const calls = {
  state: [about, z.object({ state: z.enum(custodyStates), moves: count })],
  /** The one call in the other direction: whether the home serves it, after so many changes of home. */
  served: [about.extend({ moves: count }), z.object({ served: z.boolean() })],
  /** Changes nothing. */
  inventory: [about, inventory],
  /** Closes the fence. */
  leave: [ofMove, inventory],
  page: [
    ofMove.extend({ table: z.string().max(64), cursor: cursor.optional() }),
    z.object({
      rows: z.array(z.record(z.string(), z.union([z.string(), z.number(), z.null()]))),
      next: cursor.optional(),
    }),
  ],
  /** Not `released`: that attempt was given up, and its copy is out of date. */
  release: [ofMove, z.object({ released: z.boolean() })],
  clear: [about, z.object({ notVacuumed: z.array(z.string()) })],
} as const;

export type CallName = keyof typeof calls;
export type Asked<Name extends CallName> = z.output<(typeof calls)[Name][0]>;
export type Told<Name extends CallName> = z.output<(typeof calls)[Name][1]>;

export function answer<Name extends CallName>(
  peers: Peers,
  name: Name,
  handle: (asked: Asked<Name>, from: Peer) => Promise<Told<Name>>,
): void {
  peers.serve(`workspace.${name}`, async function* (request, from): AsyncGenerator<Uint8Array> {
    const bytes = Buffer.from(JSON.stringify(await handle(decode(calls[name][0], request) as Asked<Name>, from)));
    for (let at = 0; at < bytes.length; at += pieceBytes) yield bytes.subarray(at, at + pieceBytes);
  });
}

/** It needs no time limit, since a link notices a dead peer. */
export async function ask<Name extends CallName>(
  peers: Peers,
  to: Member,
  name: Name,
  asked: Asked<Name>,
): Promise<Told<Name>> {
  const [request, pieces] = [Buffer.from(JSON.stringify(asked)), [] as Uint8Array[]];
  let bytes = 0;
  for await (const piece of peers.call(to, `workspace.${name}`, request, new AbortController().signal)) {
    bytes += piece.length;
    if (bytes > maxAnswerBytes) throw new Fault(notice("too_large", `${to.cell} sent a row of over 400 MB.`));
    pieces.push(piece);
  }
  return decode(calls[name][1], Buffer.concat(pieces)) as Told<Name>;
}

function decode(schema: z.ZodType, bytes: Uint8Array): unknown {
  try {
    return schema.parse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    // The parser's message would quote the input.
    throw new Fault(notice("invalid_request", "A message about a workspace's move is malformed."));
  }
}
