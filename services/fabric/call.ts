import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Frame, FrameSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import { Unreachable } from "./peers.ts";

export type FrameInit = Omit<MessageInitShape<typeof FrameSchema>, "$typeName">;

/** Under Noise's limit of 65,535 bytes, and far under NATS's. */
const chunkBytes = 60 * 1024;

/** What may be on its way or unread, in one direction of one call. */
const windowBytes = 256 * 1024;

/** So that many small chunks fill the window too. */
const chunkOverhead = 128;

/** The largest body that a cell can be set to take, and its headers. */
const maxMessageBytes = 65 * 2 ** 20;

/** One end of one call: whole messages each way, cut into chunks, with a window. */
export class Call {
  readonly #send: (frame: FrameInit) => void;
  readonly #unread: Frame[] = [];
  #unreadBytes = 0;
  #owedBytes = 0;
  #creditBytes = windowBytes;
  #ended = false;
  #failure: { reason: unknown } | undefined;
  #wake: (() => void) | undefined;

  constructor(send: (frame: FrameInit) => void) {
    this.#send = send;
  }

  /** The other end has ended it. */
  get ended(): boolean {
    return this.#ended;
  }

  receive(frame: Frame): void {
    this.#creditBytes += frame.credit;
    this.#ended ||= frame.end;
    if (frame.chunk && this.#unreadBytes > windowBytes)
      this.fail(new Unreachable("The peer sent more than it was allowed."), true);
    else if (frame.chunk && !this.#failure) {
      this.#unread.push(frame);
      this.#unreadBytes += frame.chunk.length + chunkOverhead;
    }
    this.#wake?.();
  }

  /** What has arrived can still be read, unless it is `abandoned`. */
  fail(reason: unknown, abandoned = false): void {
    if (abandoned) this.#unread.length = 0;
    if (abandoned || !this.#ended) this.#failure ??= { reason };
    this.#wake?.();
  }

  async write(message: Uint8Array, { method = "", end = false } = {}): Promise<void> {
    let at = 0;
    do {
      while (this.#creditBytes <= 0 && !this.#failure && !this.#ended) await this.#changed();
      if (this.#failure) throw this.#failure.reason;
      if (this.#ended) return;
      const chunk = message.subarray(at, at + chunkBytes);
      this.#creditBytes -= chunk.length + chunkOverhead;
      const more = at + chunkBytes < message.length;
      this.#send({ method: at === 0 ? method : "", chunk, more, end: end && !more });
      at += chunkBytes;
    } while (at < message.length);
  }

  /** The next message, or nothing at the end. `hold` is told of bytes as they gather, and throws to refuse them. */
  async read(hold?: (bytes: number) => void): Promise<Uint8Array | undefined> {
    const chunks: Uint8Array[] = [];
    for (let bytes = 0; bytes <= maxMessageBytes; ) {
      while (this.#unread.length === 0 && !this.#failure && !this.#ended) await this.#changed();
      const frame = this.#unread.shift();
      if (!frame?.chunk) {
        if (this.#failure) throw this.#failure.reason;
        return undefined;
      }
      hold?.(frame.chunk.length);
      this.#repay(frame.chunk.length + chunkOverhead);
      if (!frame.more) return chunks.length === 0 ? frame.chunk : Buffer.concat([...chunks, frame.chunk]);
      chunks.push(frame.chunk);
      bytes += frame.chunk.length + chunkOverhead;
    }
    throw new Unreachable("The peer's message is too large.");
  }

  #repay(bytes: number): void {
    this.#unreadBytes -= bytes;
    this.#owedBytes += bytes;
    if (this.#owedBytes < windowBytes / 2 || this.#ended) return;
    this.#send({ credit: this.#owedBytes });
    this.#owedBytes = 0;
  }

  /** An end reads and writes in turn, so there is one waiter. */
  #changed(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }
}
