import { once } from "node:events";
import { PassThrough } from "node:stream";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { ForwardRequestSchema, ForwardResponseSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import type { Handler } from "../fabric/peers.ts";
import { authenticate, keyOf, type TurnContext } from "./context.ts";
import { turnEndpoints } from "./endpoints.ts";
import type { Outlet } from "./outlet.ts";
import { tooLarge } from "./read-body.ts";
import { takeTurn } from "./take-turn.ts";

/** A turn that another cell hands over. It is checked from its key onwards, as a client's is. */
export function forwardedTurns(context: TurnContext, maxBodyBytes: number): Handler {
  const { keys, running } = context;
  return async function* (bytes, from, left): AsyncGenerator<Uint8Array> {
    const { via, headers, body, sovereign } = fromBinary(ForwardRequestSchema, bytes);
    const endpoint = Object.values(turnEndpoints).find((each) => each.via === via);
    if (!endpoint) throw new Fault(notice("overloaded", "The other cell is too old to serve this kind of request."));
    const holder = await authenticate(keys, keyOf(headers));
    const slot = running.enter(holder.key, left);
    const { signal } = slot.controller;
    const outlet = new LinkOutlet(signal);
    const read = async (): Promise<Buffer> => {
      if (body.length > maxBodyBytes) throw tooLarge(maxBodyBytes);
      running.hold(slot, body.length);
      return Buffer.from(body.buffer, body.byteOffset, body.length);
    };
    const forwardedBy = { cell: from.cell, region: from.region, clearance: from.clearance, sovereign };
    takeTurn(context, endpoint, { holder, headers, signal, outlet, body: read, forwardedBy })
      .catch(() => outlet.destroy())
      .finally(() => running.leave(slot));
    yield* outlet.messages;
  };
}

class LinkOutlet implements Outlet {
  readonly messages = new PassThrough({ objectMode: true, highWaterMark: 2 });
  started = false;
  readonly #signal: AbortSignal;
  #head = {};

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  start(status: number, headers: Record<string, string>): void {
    this.started = true;
    this.#head = { status, headers };
  }

  write(data: string | Uint8Array, last: boolean): Promise<void> | undefined {
    if (!this.messages.writable) return undefined;
    const body = typeof data === "string" ? Buffer.from(data) : data;
    const message = toBinary(ForwardResponseSchema, create(ForwardResponseSchema, { ...this.#head, body, last }));
    this.#head = {};
    if (last) this.messages.end(message);
    else if (!this.messages.write(message))
      return once(this.messages, "drain", { signal: this.#signal }).then(ignore, ignore);
    return undefined;
  }

  destroy(): void {
    this.messages.end();
  }
}

function ignore(): void {}
