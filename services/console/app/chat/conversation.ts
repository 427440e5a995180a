import { type Asked, api, events, Notice, unreachable } from "../api/client.ts";
import { refresh } from "../api/hooks.ts";
import { attachmentsOf } from "./attachments.ts";
import { applied, draftOf, type Message, type Part, type TurnEvent, textOf } from "./message.ts";

export type Delta = Omit<NonNullable<Asked<"POST /v1/sessions/{id}/turns">["body"]>, "id" | "after">;

export type Settings = { mode: NonNullable<Delta["mode"]>; model: string };

export type View = {
  settings: Settings;
  messages: Message[];
  more: boolean;
  loading: boolean;
  busy: boolean;
  error: Error | null;
};

const [pageSize, reconnects, reconnectMs] = [60, 5, 1000];

const newId = (): string =>
  Array.from(crypto.getRandomValues(new Uint32Array(3)), (word) => word.toString(36)).join("");

/** One session as the browser sees it. The cell's history is the truth, so every doubt ends in reading that again. */
export class Conversation {
  id: string | undefined;
  view: View;
  readonly #listeners = new Set<() => void>();
  #stream = new AbortController();
  #frame = 0;
  #sent: { id: string; delta: Delta } | undefined;

  constructor(id: string | undefined) {
    this.id = id;
    this.view = {
      settings: { mode: "ask", model: "auto" },
      messages: [],
      more: false,
      loading: id !== undefined,
      busy: false,
      error: null,
    };
  }

  readonly subscribe = (listen: () => void): (() => void) => {
    this.#listeners.add(listen);
    return (): void => void this.#listeners.delete(listen);
  };

  /** Reads the session, and joins its turn if one is running. */
  readonly load = async (): Promise<void> => {
    const signal = this.#renew();
    if (this.id) await this.#guarded(signal, () => this.#join(signal));
  };

  async earlier(): Promise<void> {
    const { messages, more } = await api("GET /v1/sessions/{id}", {
      params: this.#params,
      query: { limit: 4 * pageSize, before: this.view.messages[0]?.id },
    });
    this.#set({ messages: [...messages, ...this.view.messages], more });
  }

  /** Resolves to false if the cell refused it, and the session is as it was. */
  async send(delta: Delta, onCreated: (id: string) => void): Promise<boolean> {
    const [before, id, signal] = [this.view.messages, newId(), this.#renew()];
    const files = (delta.attachments ?? []).map(({ name }): Part => ({ type: "file", name, text: "" }));
    const question = draftOf(id, "user", [...files, { type: "text", text: delta.text ?? "Carry out the plan." }]);
    this.#set({ messages: [...before, question, draftOf("", "assistant", [])], busy: true, error: null });
    await this.#guarded(signal, async () => {
      if (!this.id) {
        this.id = (await api("POST /v1/sessions", { body: { mode: delta.mode, model: delta.model } })).id;
        onCreated(this.id);
      }
      this.#sent = { id, delta };
      const body = { ...delta, id, after: before.at(-1)?.id ?? null };
      await this.#consume(events("POST /v1/sessions/{id}/turns", { params: this.#params, body, signal })).catch(
        async (error: unknown) => {
          if (
            signal.aborted ||
            (error instanceof Notice && error.code !== "unreachable" && this.view.messages.at(-1)?.id === "")
          )
            throw error;
          await this.#join(signal);
          if (!this.view.messages.some((each) => each.id === id)) throw error;
        },
      );
    });
    const refused = this.view.messages.at(-1)?.id === "";
    if (refused) this.#set({ messages: before });
    void refresh("GET /v1/sessions");
    return !refused && this.view.messages.some((each) => each.id === id);
  }

  /** Under its own id a failed turn goes on from its last step, but with the model that it was asked of. */
  async retry(): Promise<void> {
    const { messages, settings } = this.view;
    const [question, answer] = messages.slice(-2) as [Message, Message];
    const [id, text] = [question.id, textOf(question)];
    const sent = this.#sent?.id === id ? this.#sent.delta : undefined;
    const unfinished = answer.status === "failed" || answer.status === "interrupted";
    const signal = this.#renew();
    this.#set({ busy: true, error: null });
    await this.#guarded(signal, async () => {
      if (unfinished && sent?.model === settings.model)
        return this.#consume(
          events("POST /v1/sessions/{id}/turns", { params: this.#params, body: { id, text }, signal }),
        );
      const again = sent ?? { text, attachments: await attachmentsOf(question) };
      await this.send({ ...again, model: settings.model, mode: sent?.plan ? "agent" : settings.mode }, () => {});
    });
  }

  /** The session keeps the choice, so that a reload does not hand the next question to another model. */
  readonly choose = (settings: Settings): void => {
    this.view = { ...this.view, settings };
    this.#draw();
    if (this.id)
      api("PATCH /v1/sessions/{id}", { params: this.#params, body: settings }).catch((error: Error) =>
        this.#set({ error }),
      );
  };

  readonly stop = (): void => {
    api("POST /v1/sessions/{id}/cancel", { params: this.#params }).catch((error: Error) => this.#set({ error }));
  };

  async rate(message: string, rating: Message["rating"]): Promise<void> {
    await api("PUT /v1/sessions/{id}/messages/{message}/rating", {
      params: { ...this.#params, message },
      body: { rating },
    });
    this.#set({ messages: this.view.messages.map((each) => (each.id === message ? { ...each, rating } : each)) });
  }

  close(): void {
    this.#stream.abort();
  }

  get #params(): { id: string } {
    return { id: this.id ?? "" };
  }

  async #join(signal: AbortSignal): Promise<void> {
    for (let tries = 0; ; tries++) {
      try {
        const { messages, more, mode, model } = await api("GET /v1/sessions/{id}", {
          params: this.#params,
          query: { limit: pageSize },
          signal,
        });
        const busy = messages.at(-1)?.status === "running";
        this.#set({ settings: { mode, model }, messages, more, busy, loading: false, error: null });
        if (busy) await this.#consume(events("GET /v1/sessions/{id}/events", { params: this.#params, signal }));
        return;
      } catch (error) {
        const lasting =
          error instanceof Notice && !["unreachable", "overloaded", "reconnect_failed"].includes(error.code);
        if (signal.aborted || lasting || tries >= reconnects) throw error;
        await new Promise((wake) => setTimeout(wake, reconnectMs));
      }
    }
  }

  async #consume(stream: AsyncIterable<TurnEvent>): Promise<void> {
    for await (const event of stream) {
      const { messages } = this.view;
      this.#set({ messages: messages.with(-1, applied(messages.at(-1) as Message, event)) });
      if (event.type === "start") void refresh("GET /v1/sessions");
      if (event.type === "end") return;
    }
    throw unreachable();
  }

  async #guarded(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    const error = await work().then(
      () => null,
      (thrown: Error) => thrown,
    );
    if (!signal.aborted) this.#set({ error, busy: false, loading: false });
  }

  #renew(): AbortSignal {
    this.#stream.abort();
    this.#stream = new AbortController();
    return this.#stream.signal;
  }

  /** However fast the tokens come, the page is drawn once a frame. */
  #set(change: Partial<View>): void {
    this.view = { ...this.view, ...change };
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  #draw(): void {
    for (const listen of this.#listeners) listen();
  }
}
