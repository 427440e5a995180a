import { randomUUID } from "node:crypto";
import type { z } from "zod";
import type { SessionEvent } from "../../../cells/session/events.ts";
import type { ShownMessage } from "../../../cells/session/parts.ts";
import { Fault } from "../../../cells/turn/notice.ts";
import type { deltaSchema } from "../../gateway/workspace/delta.ts";
import { callJson } from "../reach.ts";
import { type Caller, eventsOf } from "./over-http.ts";

export type Sending = Omit<z.input<typeof deltaSchema>, "id" | "after"> & { label?: string | undefined };

export type Listed = { id: string; title: string | null; status: string; length: number; updatedAtMs: number };

export type Watcher = (event: SessionEvent) => void | Promise<void>;

/** How long a cell has to end a turn that was cancelled. */
const partingMs = 2000;

/** One session on one cell, which is made when it is first needed. */
export class Conversation {
  readonly call: Caller;
  id: string | undefined;
  /** The cell that answered last. */
  cell = "";
  /** The last turn was sent and not refused, so it may be running. */
  unconfirmed = false;
  #after: string | null = null;

  constructor(call: Caller) {
    this.call = call;
  }

  get #path(): string {
    return `/sessions/${encodeURIComponent(this.id ?? "")}`;
  }

  async list(): Promise<Listed[]> {
    return (await callJson<{ sessions: Listed[] }>(this.call, "GET", "/sessions?limit=20")).sessions.filter(
      ({ length }) => length > 0,
    );
  }

  /** Returns its last messages. Without an id it starts afresh. */
  async open(id: string | undefined): Promise<ShownMessage[]> {
    const { messages } = id
      ? await callJson<{ messages: ShownMessage[] }>(this.call, "GET", `/sessions/${encodeURIComponent(id)}?limit=100`)
      : { messages: [] };
    [this.id, this.#after] = [id, messages.at(-1)?.id ?? null];
    return messages;
  }

  async send({ label, ...delta }: Sending, watch: Watcher, stop: AbortSignal): Promise<ShownMessage> {
    this.unconfirmed = false;
    // It carries no content, so a cell outside the pin has named the home cell before any is sent.
    this.id ??= (await callJson<{ id: string }>(this.call, "POST", "/sessions")).id;
    const headers = { accept: "text/event-stream", ...(label && { "x-cloister-label": label }) };
    const body = JSON.stringify({ ...delta, id: randomUUID(), after: this.#after });
    this.unconfirmed = true;
    const post = (signal: AbortSignal): ReturnType<Caller> =>
      this.call(`${this.#path}/turns`, { method: "POST", headers, body, signal }).catch((error: unknown) => {
        this.unconfirmed = !(error instanceof Fault);
        throw error;
      });
    return this.#watch(post, watch, stop);
  }

  /** The last answer, from the part `from` on. */
  follow(from: number, watch: Watcher, stop: AbortSignal): Promise<ShownMessage> {
    const skipping: Watcher = (event) => ("part" in event && event.part < from ? undefined : watch(event));
    return this.#watch((signal) => this.call(`${this.#path}/events`, { method: "GET", signal }), skipping, stop);
  }

  async forget(): Promise<void> {
    if (this.id) await callJson(this.call, "DELETE", this.#path);
  }

  /** Stopping cancels the turn on the cell, whose stream then ends with what was said so far. */
  async #watch(
    open: (signal: AbortSignal) => ReturnType<Caller>,
    watch: Watcher,
    stop: AbortSignal,
  ): Promise<ShownMessage> {
    stop.throwIfAborted();
    const givenUp = new AbortController();
    const cancel = (): void => {
      callJson(this.call, "POST", `${this.#path}/cancel`).catch(() => {});
      setTimeout(() => givenUp.abort(), partingMs).unref();
    };
    stop.addEventListener("abort", cancel);
    try {
      const response = await open(givenUp.signal);
      if (stop.aborted) cancel();
      this.cell = response.headers.get("x-cloister-cell") ?? "";
      let last: ShownMessage | undefined;
      for await (const event of eventsOf<SessionEvent>(response)) {
        if (event.type === "start") this.#after = event.id;
        else if (event.type === "end") last = event.message;
        await watch(event);
      }
      if (last) return last;
      throw new Error("The connection ended before the answer did. Go on with --resume.");
    } finally {
      stop.removeEventListener("abort", cancel);
    }
  }
}
