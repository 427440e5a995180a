import { verdictOf } from "../../cells/turn/cascade.ts";
import { type Notice, noticeKinds } from "../../cells/turn/notice.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import { addLimitHeaders, retryHeaders } from "./limit-headers.ts";
import { noticeHeaders } from "./notices.ts";
import type { Outlet } from "./outlet.ts";

/** Writes one turn's response, with the headers that say where it ran. */
export class TurnReply {
  readonly #turn: Turn;
  readonly #outlet: Outlet;

  constructor(turn: Turn, outlet: Outlet) {
    this.#turn = turn;
    this.#outlet = outlet;
  }

  get streaming(): boolean {
    return this.#outlet.started;
  }

  json(body: unknown, status = 200, more?: Record<string, string>): void {
    const text = JSON.stringify(body);
    const headers = this.headers("application/json");
    headers["content-length"] = String(Buffer.byteLength(text));
    this.#outlet.start(status, Object.assign(headers, more));
    void this.#outlet.write(text, true);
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
      this.#outlet.start(200, Object.assign(this.headers("text/event-stream"), { "x-accel-buffering": "no" }));
    }
    return this.#outlet.write(text, last);
  }

  headers(type: string): Record<string, string> {
    const { id, cell, record, candidate } = this.#turn;
    const headers: Record<string, string> = {
      "content-type": type,
      "cache-control": "no-store",
      "x-cloister-cell": cell.id,
    };
    if (record === "open" || record === "closed") headers["x-cloister-receipt"] = id;
    if (candidate) headers["x-cloister-route"] = candidate.route;
    if (candidate?.degraded) headers["x-cloister-degraded"] = "true";
    if (verdictOf(this.#turn)?.partial) headers["x-cloister-partial"] = "true";
    addLimitHeaders(headers, this.#turn);
    return headers;
  }
}
