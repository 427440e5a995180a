import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Fault } from "../../cells/turn/notice.ts";
import { ForwardRequestSchema, ForwardResponseSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import type { Handler } from "../fabric/peers.ts";
import { authenticate, keyOf, type TurnContext } from "./context.ts";
import { turnEndpoints } from "./endpoints.ts";
import type { Outlet } from "./outlet.ts";
import { tooLarge } from "./read-body.ts";
import { type TurnEndpoint, takeTurn } from "./take-turn.ts";
import { requireUnderstood } from "./understanding.ts";

/** A turn that another cell hands over. It is checked from its key onwards, as a client's is. */
export function forwardedTurns(context: TurnContext, maxBodyBytes: number): Handler {
  const { keys, running, fabric } = context;
  return async function* (bytes, from, left): AsyncGenerator<Uint8Array, Uint8Array | undefined> {
    const request = fromBinary(ForwardRequestSchema, bytes);
    requireUnderstood(request);
    const { via, headers, body, sovereign } = request;
    const endpoint = Object.values(turnEndpoints).find((each) => each.via === via) as TurnEndpoint;
    if (fabric?.charter.behind) await fabric.caughtUp();
    // The forwarder then tries another cell.
    const unfit = fabric?.refusal;
    if (unfit) throw new Fault({ ...unfit.notice, code: "overloaded" });
    const holder = await authenticate(keys, keyOf(headers));
    const slot = running.enter(holder.key, left);
    const { signal } = slot.controller;
    const outlet = new LinkOutlet();
    signal.addEventListener("abort", () => outlet.abandon());
    const read = async (): Promise<Buffer> => {
      if (body.length > maxBodyBytes) throw tooLarge(maxBodyBytes);
      running.hold(slot, body.length);
      return running.paced(slot, holder.principal, Buffer.from(body.buffer, body.byteOffset, body.length));
    };
    const forwardedBy = { cell: from.cell, region: from.region, clearance: from.clearance, sovereign };
    takeTurn(context, endpoint, { holder, headers, signal, outlet, body: read, forwardedBy })
      .catch(() => {})
      .finally(() => {
        outlet.destroy();
        running.leave(slot);
      });
    return yield* outlet.messages();
  };
}

/** Hands one message at a time to the link, and holds the turn until the link has taken it. */
class LinkOutlet implements Outlet {
  started = false;
  #head = {};
  readonly #unsent: { message: Uint8Array | undefined; last: boolean; taken(): void }[] = [];
  #wake: (() => void) | undefined;
  #abandoned = false;

  start(status: number, headers: Record<string, string>): void {
    this.started = true;
    this.#head = { status, headers };
  }

  write(data: string | Uint8Array, last: boolean): Promise<void> | undefined {
    const body = typeof data === "string" ? Buffer.from(data) : data;
    const message = toBinary(ForwardResponseSchema, create(ForwardResponseSchema, { ...this.#head, body, last }));
    this.#head = {};
    return this.#hand(message, last);
  }

  destroy(): void {
    void this.#hand(undefined, true);
  }

  async *messages(): AsyncGenerator<Uint8Array, Uint8Array | undefined> {
    try {
      for (;;) {
        if (this.#unsent.length === 0) await new Promise<void>((wake) => (this.#wake = wake));
        const { message, last, taken } = this.#unsent.shift() ?? {};
        taken?.();
        if (last || !message) return message;
        yield message;
      }
    } finally {
      this.abandon();
    }
  }

  /** What is written from now on is still sent if it can be, and holds nothing up. */
  abandon(): void {
    this.#abandoned = true;
    for (const { taken } of this.#unsent) taken();
  }

  #hand(message: Uint8Array | undefined, last: boolean): Promise<void> {
    return new Promise((taken) => {
      this.#unsent.push({ message, last, taken });
      this.#wake?.();
      if (this.#abandoned) taken();
    });
  }
}
