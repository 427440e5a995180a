import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { ToolDefinition } from "../../../cells/tools/servers.ts";
import type { ToolServerConfig } from "../../config/tool-server-schema.ts";
import type { ToolPinStore } from "../../store/tool-pins.ts";
import type { Connection, Wait } from "./connection.ts";
import type { Endpoint } from "./endpoint.ts";
import { Link } from "./link.ts";
import type { Listing } from "./listing.ts";

const pinsFreshMs = 1000;
const listingFreshMs = 60_000;

/** `pins` holds each accepted tool's digest. */
type Known = { listing: Listing; pins: Map<string, string>; accepted: ToolDefinition[]; connection: Connection };

/** What one server lists, held against what was accepted. */
export class PinnedTools {
  readonly config: ToolServerConfig;
  readonly #store: ToolPinStore;
  readonly #logger: Logger;
  readonly #link: Link;
  #known: Known | undefined;
  #refreshing: Promise<unknown> | undefined;
  #outdated = true;
  #listedAtMs = 0;
  #pinsReadAtMs = 0;
  #withheld = 0;

  constructor(config: ToolServerConfig, endpoint: Endpoint, parts: { store: ToolPinStore; logger: Logger }) {
    this.config = config;
    this.#store = parts.store;
    this.#logger = parts.logger;
    this.#link = new Link(config, endpoint, {
      toolsChanged: (): void => this.outdate(),
      failed: ({ message }): void =>
        parts.logger.warn({ server: config.name, reason: message }, "tool server out of reach"),
    });
  }

  outdate(): void {
    this.#outdated = true;
  }

  /** From memory, unless the server or an operator has changed something. */
  async accepted(): Promise<ToolDefinition[]> {
    await this.#noticeNewPins();
    if (this.#outdated || !this.#known || this.#refreshing) {
      const { trouble } = this.#link;
      const refreshed = this.#refresh();
      // A server that hung the last time is tried again without keeping a turn waiting.
      if (trouble?.kind === "timeout" && !this.#known) throw trouble;
      if (trouble?.kind !== "timeout") await (this.#known ? refreshed.catch(() => {}) : refreshed);
    } else if (performance.now() - this.#listedAtMs > listingFreshMs) {
      this.#listedAtMs = performance.now();
      this.look({ timeoutMs: this.config.timeoutMs }).catch(() => {});
    }
    return this.#known?.accepted ?? [];
  }

  /** Asks the server and the store anew. The first tools that a server ever lists are accepted. */
  async look(wait: Wait): Promise<Known> {
    const { name: server } = this.config;
    const { listing, connection } = await this.#link.list(wait);
    let pins = await this.#store.readToolDigests(server);
    if (pins.size === 0 && listing.tools.size > 0) {
      await this.#store.pinFirstTools(server, [...listing.tools.values()]);
      pins = await this.#store.readToolDigests(server);
    }
    const accepted = [...listing.tools.values()]
      .filter(({ tool, digest }) => pins.get(tool) === digest)
      .map(({ tool, description, parameters, digest }) => ({
        name: `${server}.${tool}`,
        description,
        parameters,
        digest,
      }));
    const withheld = listing.tools.size - accepted.length;
    if (withheld > this.#withheld)
      this.#logger.warn({ server, tools: withheld }, "tools wait for `cloister tool accept`");
    this.#withheld = withheld;
    this.#listedAtMs = this.#pinsReadAtMs = performance.now();
    // The same array for the same tools, so that a caller can keep what it built from them.
    const same = this.#known && isDeepStrictEqual(this.#known.accepted, accepted) ? this.#known.accepted : accepted;
    this.#known = { listing, pins, accepted: same, connection };
    return this.#known;
  }

  close(): Promise<void> {
    return this.#link.close();
  }

  /** Another process may have accepted a definition that this one has not even seen. */
  async #noticeNewPins(): Promise<void> {
    if (!this.#known || performance.now() - this.#pinsReadAtMs < pinsFreshMs) return;
    this.#pinsReadAtMs = performance.now();
    const pins = await this.#store.readToolDigests(this.config.name);
    if (!isDeepStrictEqual(pins, this.#known.pins)) this.outdate();
  }

  #refresh(): Promise<unknown> {
    if (this.#refreshing) return this.#refreshing;
    this.#outdated = false;
    const refreshing = this.look({ timeoutMs: this.config.connectMs }).finally(() => {
      this.#refreshing = undefined;
    });
    refreshing.catch(() => this.outdate());
    this.#refreshing = refreshing;
    return refreshing;
  }
}
