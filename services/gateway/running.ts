import { Fault, notice } from "../../cells/turn/notice.ts";

const maxTurnsPerKey = 256;

/** Bodies are held until their turns end, so together they need a limit as well. */
const maxHeldBytes = 512 * 2 ** 20;

export type Slot = { key: string; bytes: number; controller: AbortController };

/** The turns that are running or queued, so that they can be limited and drained. */
export class RunningTurns {
  readonly #slots = new Set<Slot>();
  readonly #perKey = new Map<string, number>();
  #heldBytes = 0;
  #drained: (() => void) | undefined;

  get draining(): boolean {
    return this.#drained !== undefined;
  }

  enter(key: string, bytes: number): Slot {
    const count = this.#perKey.get(key) ?? 0;
    if (this.draining) throw new Fault(notice("overloaded", "The cell is shutting down."));
    if (count >= maxTurnsPerKey)
      throw new Fault(notice("rate_limited", `This key already has ${maxTurnsPerKey} turns running or queued.`));
    if (this.#heldBytes + bytes > maxHeldBytes)
      throw new Fault(notice("overloaded", "The cell holds too many large requests."));
    const slot = { key, bytes, controller: new AbortController() };
    this.#slots.add(slot);
    this.#perKey.set(key, count + 1);
    this.#heldBytes += bytes;
    return slot;
  }

  /** A body of unknown length is first counted at its limit. */
  resize(slot: Slot, bytes: number): void {
    this.#heldBytes += bytes - slot.bytes;
    slot.bytes = bytes;
  }

  leave(slot: Slot): void {
    const count = (this.#perKey.get(slot.key) ?? 1) - 1;
    if (count > 0) this.#perKey.set(slot.key, count);
    else this.#perKey.delete(slot.key);
    this.#heldBytes -= slot.bytes;
    this.#slots.delete(slot);
    if (this.#slots.size === 0) this.#drained?.();
  }

  /** Takes no more turns, and resolves when each has its receipt. */
  drain(): Promise<void> {
    return new Promise((resolve) => {
      this.#drained = resolve;
      if (this.#slots.size === 0) resolve();
    });
  }

  cutShort(): void {
    const reason = new Fault(notice("model_unavailable", "The cell shut down before the turn ended."));
    for (const { controller } of this.#slots) controller.abort(reason);
  }
}
