import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Journal, JournalEntry } from "../../cells/turn/ports.ts";
import { reasonOf } from "./outage.ts";
import type { Store } from "./store.ts";
import type { TurnChanges } from "./turns.ts";

const retryMs = 1000;
const maxGatheringPasses = 8;

/** `durable` resolves to the turns that had another receipt already. */
type Batch = { changes: TurnChanges; durable: Promise<string[]>; settle(commit: Promise<string[]>): void };

/** Group commit: whatever arrives during one flush shares the next, and its one signature. */
export class GroupJournal implements Journal {
  readonly #store: Pick<Store, "changeTurns">;
  readonly #owner: string;
  readonly #onFailure: (error: Error) => void;
  #next: Batch | undefined;
  #flushing: Promise<void> | undefined;
  /** Receipts of open turns that a failed commit left behind. No turn opens meanwhile, which bounds them. */
  #owed: JournalEntry[] = [];
  /** The turns that were told that they are open, and have not ended. */
  readonly #open = new Set<string>();
  #retry: NodeJS.Timeout | undefined;
  #failing = false;

  constructor(store: Pick<Store, "changeTurns">, owner: string, onFailure: (error: Error) => void) {
    this.#store = store;
    this.#owner = owner;
    this.#onFailure = onFailure;
  }

  open(entry: JournalEntry): Promise<void> {
    const { changes, durable } = this.#batch();
    changes.opened.push(entry);
    return durable.then((overtaken) => refuseIfOvertaken(entry, overtaken));
  }

  close(entry: JournalEntry): Promise<void> {
    const { changes, durable } = this.#batch();
    changes.closed.push(entry);
    return durable.then((overtaken) => refuseIfOvertaken(entry, overtaken));
  }

  async discard(id: string): Promise<void> {
    const { changes, durable } = this.#batch();
    changes.discarded.push(id);
    this.#open.delete(id);
    await durable;
  }

  closeLater(entry: JournalEntry): void {
    this.#owed.push(entry);
    this.#retryLater();
  }

  /** After a failure this tries a write, so that a cell that gets no traffic still notices a mended disk. */
  async writable(): Promise<boolean> {
    if (this.#failing) await this.#batch().durable.catch(() => {});
    return !this.#failing;
  }

  /** Resolves when everything handed in so far has been tried. */
  async flushed(): Promise<void> {
    if (this.#owed.length > 0 || this.#failing) this.#batch();
    await this.#flushing;
    clearTimeout(this.#retry);
    this.#retry = undefined;
  }

  #batch(): Batch {
    if (this.#next) return this.#next;
    let settle: Batch["settle"] = () => {};
    const durable = new Promise<string[]>((resolve) => {
      settle = resolve;
    });
    durable.catch(() => {});
    this.#next = { changes: { opened: [], closed: [], discarded: [] }, durable, settle };
    this.#flushing ??= this.#flush();
    return this.#next;
  }

  async #flush(): Promise<void> {
    while (this.#next) {
      await gathered(this.#next.changes);
      const { changes, settle } = this.#next;
      this.#next = undefined;
      const commit = this.#commit(changes);
      settle(commit);
      await commit.catch(() => {});
    }
    this.#flushing = undefined;
  }

  async #commit(changes: TurnChanges): Promise<string[]> {
    const owed = this.#owed.splice(0);
    changes.closed.push(...owed);
    if (this.#failing) changes.stillOpen = [...this.#open];
    try {
      const overtaken = await this.#store.changeTurns(this.#owner, changes);
      this.#failing = false;
      for (const { id } of changes.opened) this.#open.add(id);
      for (const { id } of changes.closed) this.#open.delete(id);
      for (const id of overtaken) this.#open.delete(id);
      return overtaken;
    } catch (error) {
      if (!this.#failing) this.#onFailure(new Error(reasonOf(error)));
      this.#failing = true;
      this.#owed = owed.concat(this.#owed);
      // Even with nothing owed: the commit may have landed, and opened turns that nobody will close.
      this.#retryLater();
      if (error instanceof Fault) throw new Fault({ ...error.notice, code: "internal" }, { final: true });
      const message = `The cell cannot write its log (${(error as Error).message}), and answers nothing without a record.`;
      throw new Fault(notice("internal", message, { recovery: "Ask an operator to check the cell's disk." }));
    }
  }

  #retryLater(): void {
    this.#retry ??= setTimeout(() => {
      this.#retry = undefined;
      this.#batch();
    }, retryMs).unref();
  }
}

function refuseIfOvertaken({ id }: JournalEntry, overtaken: string[]): void {
  if (!overtaken.includes(id)) return;
  const message = "This replica was out of touch for so long that another recorded the turn as crashed.";
  throw new Fault(notice("internal", message, { recovery: "Send the request again." }), { final: true });
}

/** Waits while each pass over the ready sockets adds to the commit. A lone turn waits for no timer. */
async function gathered({ opened, closed }: TurnChanges): Promise<void> {
  for (let pass = 0, size = -1; pass < maxGatheringPasses && size < opened.length + closed.length; pass++) {
    size = opened.length + closed.length;
    await new Promise(setImmediate);
  }
}
