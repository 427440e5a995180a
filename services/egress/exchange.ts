import { StringDecoder } from "node:string_decoder";
import type { Dispatcher } from "undici";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { connectionFailure, type Headers, Outage } from "./failures.ts";

/** With this much unread, the socket is paused. */
const highWaterBytes = 2 ** 16;
/** What may follow a complete answer before its connection is given up. */
const maxTrailingBytes = 4096;
const cancelled = new Error("The call was cancelled.");

/** One HTTP response, pulled by one reader. It costs a promise for each network read, and none for each event. */
export class Exchange implements Dispatcher.DispatchHandler {
  status = 0;
  headers: Headers = {};
  readonly #signal: AbortSignal;
  readonly #deadline: number;
  readonly #decoder = new StringDecoder();
  #controller: Dispatcher.DispatchController | undefined;
  #bytesLeft: number;
  #unread: Buffer[] = [];
  #unreadBytes = 0;
  #complete = false;
  #failure: { error: unknown } | undefined;
  #wake: (() => void) | undefined;

  constructor(signal: AbortSignal, maxBytes: number, totalMs: number) {
    this.#deadline = performance.now() + totalMs;
    this.#signal = signal;
    this.#bytesLeft = maxBytes;
    signal.addEventListener("abort", this.#onAbort);
  }

  /** Everything has been read. */
  get ended(): boolean {
    return this.#complete && this.#unread.length === 0;
  }

  /** Resolves once `status` and `headers` are known. */
  async started(): Promise<void> {
    while (this.status === 0) await this.#change();
  }

  /** All the text that has arrived since the last read. What came before a failure is read first. */
  async read(): Promise<string> {
    while (this.#unread.length === 0 && !this.#complete) await this.#change();
    this.#signal.throwIfAborted();
    // Keep-alive lines would hold off the idle timeout for ever.
    if (!this.#complete && performance.now() > this.#deadline) this.#fail(new Outage("timed out while answering"));
    const [first] = this.#unread;
    const bytes = first && this.#unread.length === 1 ? first : Buffer.concat(this.#unread, this.#unreadBytes);
    this.#unread = [];
    this.#unreadBytes = 0;
    if (!this.#complete && !this.#failure) this.#controller?.resume();
    return this.#decoder.write(bytes);
  }

  async whole(maxBytes = Number.POSITIVE_INFINITY): Promise<string> {
    this.#bytesLeft = Math.min(this.#bytesLeft, maxBytes);
    let text = await this.read();
    while (!this.ended) text += await this.read();
    return text;
  }

  /** Stops the provider's work, unless the response is complete. */
  cancel(): void {
    this.#fail(cancelled);
  }

  /** The answer is complete. The response is left to end by itself, so that its connection can be used again. */
  release(): void {
    if (this.#complete || this.#failure) return;
    this.#signal.removeEventListener("abort", this.#onAbort);
    this.#bytesLeft = maxTrailingBytes;
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#failure) controller.abort(cancelled);
  }

  onResponseStart(_: Dispatcher.DispatchController, status: number, headers: Headers): void {
    if (status < 200) return;
    this.status = status;
    this.headers = headers;
    this.#notify();
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#bytesLeft -= chunk.length;
    if (this.#bytesLeft < 0) {
      this.#fail(new Fault(notice("model_unavailable", "The provider's answer is larger than this cell allows.")));
      return;
    }
    this.#unread.push(chunk);
    this.#unreadBytes += chunk.length;
    if (this.#unreadBytes >= highWaterBytes) controller.pause();
    this.#notify();
  }

  onResponseEnd(): void {
    if (this.#failure) return;
    this.#complete = true;
    this.#signal.removeEventListener("abort", this.#onAbort);
    this.#notify();
  }

  onResponseError(_: Dispatcher.DispatchController, error: Error): void {
    this.#controller = undefined;
    if (!this.#failure) this.#fail(connectionFailure(error));
  }

  readonly #onAbort = (): void => this.#fail(this.#signal.reason);

  #fail(error: unknown): void {
    if (this.#complete || this.#failure) return;
    this.#failure = { error };
    this.#signal.removeEventListener("abort", this.#onAbort);
    this.#controller?.abort(cancelled);
    this.#notify();
  }

  /** The reader runs only after the whole network read has been parsed, and so takes all of it at once. */
  #notify(): void {
    this.#wake?.();
    this.#wake = undefined;
  }

  #change(): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure.error);
    return new Promise((wake) => {
      this.#wake = wake;
    });
  }
}
