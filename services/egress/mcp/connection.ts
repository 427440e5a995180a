import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { McpError, ResultSchema, ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import type { ToolServerConfig } from "../../config/tool-server-schema.ts";
import { version } from "../../config/version.ts";
import type { Endpoint } from "./endpoint.ts";
import { fetchOnce } from "./http-fetch.ts";
import { codeOf, Trouble } from "./trouble.ts";

const maxMessageBytes = 2 ** 23;
const farewellMs = 500;

export type Wait = { timeoutMs: number; signal?: AbortSignal | undefined };

/** One MCP session. It offers the server no capability: no sampling, roots or elicitation. */
export class Connection {
  readonly #client = new Client({ name: "cloister", version }, { capabilities: {} });
  readonly #transport: Transport;
  readonly #waiting = new Map<unknown, AbortController>();
  #lastId: unknown;
  #retired = false;
  #ended = false;
  #closing: Promise<void> | undefined;

  constructor(config: ToolServerConfig, endpoint: Endpoint, on: { toolsChanged(): void; ended(): void }) {
    const transport = transportTo(config, endpoint, (id) => this.#waiting.get(id));
    const send = transport.send.bind(transport);
    // The SDK does not tell a request's id, but sends it before `request` returns.
    transport.send = (message, options): Promise<void> => {
      if ("method" in message && "id" in message) this.#lastId = message.id;
      return send(message, options);
    };
    this.#transport = transport;
    this.#client.setNotificationHandler(ToolListChangedNotificationSchema, on.toolsChanged);
    this.#client.onclose = (): void => {
      this.#ended = true;
      for (const request of this.#waiting.values()) request.abort(new Trouble("lost", "closed the connection"));
      on.ended();
    };
  }

  get usable(): boolean {
    return !this.#retired && !this.#ended;
  }

  async open(timeoutMs: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise((_, reject) => {
      timer = setTimeout(reject, timeoutMs, new Trouble("timeout", `did not answer within ${timeoutMs} ms`));
    });
    try {
      await Promise.race([this.#client.connect(this.#transport, { timeout: 2 * timeoutMs }), late]);
    } catch (error) {
      const ended = this.#ended;
      void this.close();
      if (error instanceof Trouble) throw error;
      if (codeOf(error) !== "unknown") throw new Trouble("lost", `could not be started (${codeOf(error)})`);
      throw new Trouble("lost", ended ? "ended before it answered" : "did not answer as an MCP server");
    } finally {
      clearTimeout(timer);
    }
  }

  /** Sends it once, and throws only `Trouble`. A timeout or an abort sends MCP's cancellation. */
  async request(method: string, params: Record<string, unknown>, wait: Wait): Promise<Record<string, unknown>> {
    const { timeoutMs, signal } = wait;
    if (signal?.aborted) throw new Trouble("not_sent", "was not called, since the turn was stopped");
    if (this.#ended || this.#closing) throw new Trouble("not_sent", "closed the connection");
    // The SDK's own errors look like a server's, so every local end goes through this controller.
    const own = new AbortController();
    const abort = (): void => own.abort(new Trouble("aborted", "was no longer waited for"));
    const timer = setTimeout(
      () => own.abort(new Trouble("timeout", `did not answer within ${timeoutMs} ms`)),
      timeoutMs,
    );
    signal?.addEventListener("abort", abort);
    const answer = this.#client.request({ method, params }, ResultSchema, {
      signal: own.signal,
      timeout: 2 * timeoutMs + 1000,
    });
    const id = this.#lastId;
    this.#waiting.set(id, own);
    try {
      return await answer;
    } catch (error) {
      if (own.signal.aborted) throw own.signal.reason;
      if (error instanceof McpError) throw new Trouble("refused", `answered with error ${error.code}`, error.message);
      throw error instanceof Trouble ? error : new Trouble("lost", "sent an answer that could not be read");
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      this.#waiting.delete(id);
      if (this.#retired) this.retire();
    }
  }

  /** Closes it once the calls that are under way have ended. */
  retire(): void {
    this.#retired = true;
    if (this.#waiting.size === 0) void this.close();
  }

  /** A child has its input closed, and is then sent SIGTERM and SIGKILL, two seconds apart. */
  close(): Promise<void> {
    this.#retired = true;
    this.#closing ??= this.#leave().catch(() => {});
    return this.#closing;
  }

  async #leave(): Promise<void> {
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      const late = new Promise((resolve) => setTimeout(resolve, farewellMs).unref());
      await Promise.race([this.#transport.terminateSession().catch(() => {}), late]);
    }
    await this.#client.close();
  }
}

function transportTo(
  config: ToolServerConfig,
  endpoint: Endpoint,
  waiting: (id: unknown) => AbortController | undefined,
): Transport {
  // The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER. Standard error is content.
  if ("command" in endpoint)
    return new StdioClientTransport({ ...endpoint, stderr: "ignore", maxBufferSize: maxMessageBytes });
  const timeoutMs = Math.max(config.timeoutMs, config.connectMs) + 1000;
  const fetch = fetchOnce({ ...endpoint, maxBytes: maxMessageBytes, timeoutMs, waiting });
  return new StreamableHTTPClientTransport(new URL(endpoint.url), { fetch }) as Transport;
}
