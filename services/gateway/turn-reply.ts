import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { type Notice, noticeKinds } from "../../cells/turn/notice.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import { addLimitHeaders, retryHeaders } from "./limit-headers.ts";
import { noticeHeaders } from "./notices.ts";

/** A client that reads nothing for this long is hung up on, since it holds a model's sequence. */
const stalledMs = 60_000;

/** Writes one turn's response, with the headers that say where it ran. */
export class TurnReply {
  readonly #turn: Turn;
  readonly #response: ServerResponse;

  constructor(turn: Turn, response: ServerResponse) {
    this.#turn = turn;
    this.#response = response;
  }

  get streaming(): boolean {
    return this.#response.headersSent;
  }

  json(body: unknown, status = 200, more?: Record<string, string>): void {
    const text = JSON.stringify(body);
    const headers = this.#headers("application/json");
    headers["content-length"] = String(Buffer.byteLength(text));
    this.#response.writeHead(status, Object.assign(headers, more)).end(text);
  }

  refuse(notice: Notice, body: unknown): void {
    this.json(body, noticeKinds[notice.code].status, {
      ...noticeHeaders(notice),
      ...retryHeaders(this.#turn, notice.code),
    });
  }

  /** Sends server-sent events. It returns a promise only when the client must catch up first. */
  events(text: string, last: boolean): Promise<void> | undefined {
    if (!this.streaming) {
      this.#response.writeHead(200, Object.assign(this.#headers("text/event-stream"), { "x-accel-buffering": "no" }));
    }
    if (last) this.#response.end(text);
    else if (!this.#response.write(text)) return this.#caughtUp();
    return undefined;
  }

  async #caughtUp(): Promise<void> {
    const timer = setTimeout(() => this.#response.destroy(), stalledMs);
    await once(this.#response, "drain", { signal: this.#turn.caller.signal }).catch(() => {});
    clearTimeout(timer);
  }

  #headers(type: string): Record<string, string> {
    const { id, cell, record, candidate } = this.#turn;
    const headers: Record<string, string> = {
      "content-type": type,
      "cache-control": "no-store",
      "x-cloister-cell": cell.id,
    };
    if (record === "open" || record === "closed") headers["x-cloister-receipt"] = id;
    if (candidate) headers["x-cloister-route"] = candidate.route;
    if (candidate?.degraded) headers["x-cloister-degraded"] = "true";
    addLimitHeaders(headers, this.#turn);
    return headers;
  }
}
