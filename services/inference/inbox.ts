import type { ModelEvent } from "../../cells/turn/model.ts";

/**
 * The events of one call that its reader has yet to take. Neighbours of one kind are joined and only the latest usage
 * is kept, so a reader that stalls costs at most the text of one context, and holds no sequence.
 */
export class Inbox {
  #events: ModelEvent[] = [];
  #usage: ModelEvent | undefined;
  #finish: ModelEvent | undefined;
  #failure: { error: unknown } | undefined;
  #wake: (() => void) | undefined;

  add(events: ModelEvent[]): void {
    for (const event of events) {
      if (event.type === "usage") this.#usage = event;
      else if (event.type === "finish") this.#finish = event;
      else if (!joined(this.#events.at(-1), event)) this.#events.push(event);
    }
    this.#wake?.();
  }

  /** The reader gets what arrived before this, then the error. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    this.#wake?.();
  }

  /** The reader gets only the usage that it has not seen, then the reason. */
  abort(reason: unknown): void {
    this.#events = [];
    this.#finish = undefined;
    this.fail(reason);
  }

  async *batches(): AsyncGenerator<ModelEvent[]> {
    for (;;) {
      const [batch, finish] = [this.#events, this.#finish];
      if (this.#usage) batch.push(this.#usage);
      if (finish) batch.push(finish);
      this.#events = [];
      this.#usage = undefined;
      if (batch.length > 0) yield batch;
      else if (this.#failure) throw this.#failure.error;
      else {
        await new Promise<void>((wake) => {
          this.#wake = wake;
        });
      }
      if (finish) return;
    }
  }
}

function joined(last: ModelEvent | undefined, next: ModelEvent): boolean {
  if (last?.type !== next.type || !("text" in last && "text" in next)) return false;
  if ("index" in last && "index" in next && last.index !== next.index) return false;
  last.text += next.text;
  return true;
}
