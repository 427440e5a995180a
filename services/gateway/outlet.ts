import { once } from "node:events";
import type { ServerResponse } from "node:http";

/** A client that reads nothing for this long is hung up on, since it holds a model's sequence. */
const stalledMs = 60_000;

/** Where a turn's response goes: to a client, or to the cell that forwarded it. */
export interface Outlet {
  readonly started: boolean;
  start(status: number, headers: Record<string, string>): void;
  /** It returns a promise only when the reader must catch up first. */
  write(data: string | Uint8Array, last: boolean): Promise<void> | undefined;
  /** Breaks it off, so that the reader cannot take a part for the whole. */
  destroy(): void;
}

export class HttpOutlet implements Outlet {
  readonly #response: ServerResponse;
  readonly #signal: AbortSignal;

  constructor(response: ServerResponse, signal: AbortSignal) {
    this.#response = response;
    this.#signal = signal;
  }

  get started(): boolean {
    return this.#response.headersSent;
  }

  start(status: number, headers: Record<string, string>): void {
    this.#response.writeHead(status, headers);
  }

  write(data: string | Uint8Array, last: boolean): Promise<void> | undefined {
    if (last) this.#response.end(data);
    else if (!this.#response.write(data)) return this.#caughtUp();
    return undefined;
  }

  destroy(): void {
    this.#response.destroy();
  }

  async #caughtUp(): Promise<void> {
    const timer = setTimeout(() => this.#response.destroy(), stalledMs);
    await once(this.#response, "drain", { signal: this.#signal }).catch(() => {});
    clearTimeout(timer);
  }
}
