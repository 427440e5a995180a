import type { ToolServerConfig } from "../../config/tool-server-schema.ts";
import type { Connection, Wait } from "./connection.ts";
import type { Endpoint } from "./endpoint.ts";
import { type Listing, readListing } from "./listing.ts";
import { Trouble } from "./trouble.ts";

const firstBackOffMs = 250;
const maxBackOffMs = 15_000;

export type LinkEvents = { toolsChanged(): void; failed(trouble: Trouble): void };

/** Keeps one connection to a server: made on first use, and made again after a death, with a back-off. */
export class Link {
  readonly #config: ToolServerConfig;
  readonly #endpoint: Endpoint;
  readonly #events: LinkEvents;
  /** The current one, and those that still finish their calls. */
  readonly #all = new Set<Connection>();
  #current: Connection | undefined;
  #opening: Promise<Connection> | undefined;
  #failure: { trouble: Trouble; count: number; retryAtMs: number } | undefined;
  #closed = false;

  constructor(config: ToolServerConfig, endpoint: Endpoint, events: LinkEvents) {
    this.#config = config;
    this.#endpoint = endpoint;
    this.#events = events;
  }

  /** Why it was last out of reach, unless it has answered since. */
  get trouble(): Trouble | undefined {
    return this.#failure?.trouble;
  }

  /** What the server lists now, and the connection on which it said so. */
  async list(wait: Wait): Promise<{ listing: Listing; connection: Connection }> {
    const before = this.#failure;
    if (before && performance.now() < before.retryAtMs) throw before.trouble;
    for (let mayBeStale = this.#current?.usable; ; mayBeStale = false) {
      let connection: Connection | undefined;
      try {
        connection = await this.#connect();
        const listing = await readListing(connection, wait);
        this.#failure = undefined;
        return { listing, connection };
      } catch (error) {
        if (!(error instanceof Trouble) || wait.signal?.aborted || this.#closed) throw error;
        connection?.retire();
        // The server may have restarted, or forgotten the session. Unlike a call, a listing can be asked for again.
        if (mayBeStale && error.kind !== "timeout") continue;
        if (this.#failure === before) this.#backOff(error);
        throw error;
      }
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#all].map((connection) => connection.close()));
    if ("dispatcher" in this.#endpoint) await this.#endpoint.dispatcher.destroy();
  }

  #backOff(trouble: Trouble): void {
    const count = this.#failure?.count ?? 0;
    if (trouble.message !== this.#failure?.trouble.message) this.#events.failed(trouble);
    const retryAtMs = performance.now() + Math.min(firstBackOffMs * 2 ** count, maxBackOffMs);
    this.#failure = { trouble, count: count + 1, retryAtMs };
  }

  async #connect(): Promise<Connection> {
    if (this.#current?.usable) return this.#current;
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  async #open(): Promise<Connection> {
    const { Connection } = await import("./connection.ts");
    if (this.#closed) throw new Trouble("not_sent", "was not called, since the cell is stopping");
    const connection = new Connection(this.#config, this.#endpoint, {
      toolsChanged: this.#events.toolsChanged,
      ended: (): void => void this.#all.delete(connection),
    });
    this.#all.add(connection);
    await connection.open(this.#config.connectMs);
    this.#current = connection;
    return connection;
  }
}
