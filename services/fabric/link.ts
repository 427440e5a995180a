import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { Certificate } from "../../cells/fabric/certificate.ts";
import { Fault, noticeOf } from "../../cells/turn/notice.ts";
import { type Frame, FrameSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import { decodeNotice, encodeNotice } from "../wire/answer.ts";
import { Call, type FrameInit } from "./call.ts";
import type { Ignored } from "./fabric.ts";
import { Unreachable } from "./peers.ts";
import type { Packet, Seal } from "./seal.ts";

/** Silence is counted in ticks and not in time, so that a pause of this process condemns nobody. */
export const linkTickMs = 500;
const maxSilentTicks = 7;
const maxIdleTicks = 120;

export type LinkOwner = {
  transmit(link: Link, packet: Uint8Array): void;
  /** Runs a call that the peer opened. It stops when `signal` aborts. */
  answer(link: Link, method: string, call: Call, signal: AbortSignal): Promise<void>;
  ignore(reason: Ignored): void;
  closed(link: Link, dead: boolean): void;
};

export type LinkEnds = { id: string; instance: string; certificate: Certificate; dialled: boolean };

/**
 * The calls that one process makes to another. Nothing is sent twice: a lost packet ends the link and its calls, and
 * the next call makes a new one.
 */
export class Link {
  readonly ends: LinkEnds;
  readonly #owner: LinkOwner;
  readonly #calls = new Map<number, { call: Call; served?: AbortController }>();
  #seal: Seal | undefined;
  #unsent: FrameInit[] = [];
  #lastCall = 0;
  #quietTicks = 0;
  #closed = false;

  constructor(ends: LinkEnds, owner: LinkOwner) {
    this.ends = ends;
    this.#owner = owner;
  }

  established(seal: Seal): void {
    this.#seal = seal;
    for (const frame of this.#unsent.splice(0)) this.#send(frame);
  }

  async *call(method: string, request: Uint8Array, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    signal.throwIfAborted();
    if (this.#calls.size === 0) this.#quietTicks = 0;
    const id = ++this.#lastCall;
    const call = new Call((frame) => this.#send({ ...frame, call: id }));
    const leave = (): void => {
      if (this.#calls.delete(id) && !call.ended) this.#send({ call: id, end: true });
      call.fail(signal.reason, true);
    };
    this.#calls.set(id, { call });
    signal.addEventListener("abort", leave);
    try {
      await call.write(request, { method });
      for (let message = await call.read(); message; message = await call.read()) yield message;
    } finally {
      signal.removeEventListener("abort", leave);
      leave();
    }
  }

  receive(packet: Packet): void {
    const plain = this.#seal?.open(packet) ?? "forged";
    if (plain === "gap") this.close();
    else if (typeof plain === "string") this.#owner.ignore(plain);
    else {
      this.#quietTicks = 0;
      this.#handle(fromBinary(FrameSchema, plain));
    }
  }

  tick(): void {
    const { dialled } = this.ends;
    const busy = this.#calls.size > 0 || !this.#seal;
    // The caller gives up an idle link first, so that it never uses one that its peer has forgotten.
    if (++this.#quietTicks > (busy ? maxSilentTicks : maxIdleTicks * (dialled ? 1 : 2))) this.close(busy && dialled);
    else if (this.#seal?.worn) this.close();
    else if (busy && dialled && this.#seal) this.#send({});
  }

  /** `dead` says that the peer itself is gone, and not just a packet. */
  close(dead = false): void {
    if (this.#closed) return;
    this.#closed = true;
    const reason = new Unreachable(`The link to ${this.ends.certificate.cell} was lost.`);
    for (const { call, served } of this.#calls.values()) {
      call.fail(reason);
      served?.abort(reason);
    }
    this.#calls.clear();
    this.#owner.closed(this, dead);
  }

  #handle(frame: Frame): void {
    const { dialled } = this.ends;
    if (frame.call === 0 && !dialled) this.#send({});
    if (frame.method && !dialled && frame.call > this.#lastCall) void this.#serve(frame.call, frame.method);
    const { call, served } = this.#calls.get(frame.call) ?? {};
    if (frame.notice) call?.fail(new Fault(decodeNotice(frame.notice)));
    call?.receive(frame);
    if (!frame.end) return;
    this.#calls.delete(frame.call);
    served?.abort();
  }

  async #serve(id: number, method: string): Promise<void> {
    const send = (frame: FrameInit): void => {
      if (frame.end ? this.#calls.delete(id) : this.#calls.has(id)) this.#send({ ...frame, call: id });
    };
    const [call, served] = [new Call(send), new AbortController()];
    this.#lastCall = id;
    this.#calls.set(id, { call, served });
    const failure = await this.#owner.answer(this, method, call, served.signal).then(() => undefined, noticeOf);
    send({ end: true, notice: failure && encodeNotice(failure) });
  }

  #send(frame: FrameInit): void {
    if (this.#closed) return;
    if (this.#seal) this.#owner.transmit(this, this.#seal.seal(toBinary(FrameSchema, create(FrameSchema, frame))));
    else this.#unsent.push(frame);
  }
}
