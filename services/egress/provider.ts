import { setTimeout as sleep } from "node:timers/promises";
import type { Dispatcher } from "undici";
import type { ProviderConfig } from "../config/provider-schema.ts";
import type { Circuit } from "./circuit.ts";
import { Exchange } from "./exchange.ts";
import { isRejection, Outage, outageOf, rejectionOf, unreadable } from "./failures.ts";

export type ProviderParts = {
  config: ProviderConfig;
  connections: Dispatcher;
  circuit: Circuit;
  key: string | undefined;
  /** All that a request carries beside its body. None of it comes from a caller. */
  headers: Record<string, string>;
};

const maxErrorBytes = 2 ** 16;
const maxRetryWaitMs = 2000;
const retryWaitMs = 100;

/** Posts to one provider, within its timeouts, retries and circuit. */
export class Provider {
  readonly circuit: Circuit;
  readonly #parts: ProviderParts;
  readonly #origin: string;

  constructor(parts: ProviderParts) {
    this.#parts = parts;
    this.circuit = parts.circuit;
    this.#origin = new URL(parts.config.url).origin;
  }

  /** Resolves with a response that has begun well. Its reader tells `circuit` how it ended. */
  async post(path: string, body: string, signal: AbortSignal): Promise<Exchange> {
    for (let attempt = 0; ; attempt++) {
      signal.throwIfAborted();
      if (attempt === 0) this.circuit.admit();
      try {
        return await this.#attempt(path, body, signal);
      } catch (error) {
        const waitMs = attempt < this.#parts.config.retries ? waitAfter(error, attempt) : undefined;
        if (waitMs !== undefined) await sleep(waitMs, undefined, { signal }).catch(() => {});
        if (waitMs !== undefined && !signal.aborted) continue;
        this.circuit.failed(error);
        throw signal.aborted ? signal.reason : error;
      }
    }
  }

  /** `read` may throw on any shape that it does not expect. */
  async json<Wire, Result>(
    path: string,
    body: string,
    signal: AbortSignal,
    read: (wire: Wire) => Result,
  ): Promise<Result> {
    const exchange = await this.post(path, body, signal);
    try {
      const result = read(JSON.parse(await exchange.whole()));
      this.circuit.succeeded();
      return result;
    } catch (error) {
      throw this.broke(error, signal);
    }
  }

  /** Reports a response that began well and then failed, and returns what its caller is to be thrown. */
  broke(error: unknown, signal: AbortSignal): unknown {
    const fault = signal.aborted ? signal.reason : unreadable(error);
    this.circuit.failed(fault);
    return fault;
  }

  close(): Promise<void> {
    return this.#parts.connections.destroy();
  }

  async #attempt(path: string, body: string, signal: AbortSignal): Promise<Exchange> {
    const { config, connections, headers, key } = this.#parts;
    const { firstByteMs: headersTimeout, idleMs: bodyTimeout } = config.timeouts;
    const exchange = new Exchange(signal, config.maxAnswerBytes, config.timeouts.totalMs);
    const origin = this.#origin;
    connections.dispatch({ origin, path, method: "POST", headers, body, headersTimeout, bodyTimeout }, exchange);
    await exchange.started();
    const { status } = exchange;
    if (status < 300) return exchange;
    if (isRejection(status)) throw rejectionOf(status, await exchange.whole(maxErrorBytes).catch(() => ""), key);
    exchange.cancel();
    throw outageOf(status, exchange.headers);
  }
}

function waitAfter(error: unknown, attempt: number): number | undefined {
  if (!(error instanceof Outage && error.brief)) return undefined;
  const waitMs = error.retryAfterMs ?? retryWaitMs * 2 ** attempt * (0.5 + Math.random());
  return waitMs <= maxRetryWaitMs ? waitMs : undefined;
}

/** Keeps the query, where Azure wants its API version. */
export function pathUnder(base: string, endpoint: string): string {
  const { pathname, search } = new URL(base);
  return `${pathname.replace(/\/+$/, "")}/${endpoint}${search}`;
}
