import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { Turnstile } from "./turnstile.ts";

const maxTurnsPerKey = 256;

/** Bodies are held until their turns end, so together they need a limit as well. */
const maxHeldBytes = 512 * 2 ** 20;
const maxHeldBytesPerKey = maxHeldBytes / 4;

type Share = { turns: number; bytes: number };

export type Slot = { key: string; share: Share; bytes: number; controller: AbortController };

/** The turns that are running or queued, so that they can be limited and drained. */
export class RunningTurns {
  readonly #slots = new Set<Slot>();
  readonly #shares = new Map<string, Share>();
  readonly turnstile = new Turnstile();
  #heldBytes = 0;
  #drained: (() => void) | undefined;

  /** An operator has asked it to take no more turns, for now. */
  paused = false;

  get draining(): boolean {
    return this.paused || this.#drained !== undefined;
  }

  get count(): number {
    return this.#slots.size;
  }

  /** With `left`, the turn is aborted when that is. */
  enter(key: string, left?: AbortSignal): Slot {
    const share = this.#shares.get(key) ?? { turns: 0, bytes: 0 };
    if (this.draining) throw new Fault(notice("overloaded", "The cell is draining, and takes no more turns."));
    if (share.turns >= maxTurnsPerKey) {
      throw new Fault(notice("rate_limited", `This key already has ${maxTurnsPerKey} turns running or queued.`));
    }
    const slot = { key, share, bytes: 0, controller: new AbortController() };
    if (left?.aborted) slot.controller.abort();
    left?.addEventListener("abort", () => slot.controller.abort());
    this.#slots.add(slot);
    this.#shares.set(key, share);
    share.turns++;
    return slot;
  }

  hold(slot: Slot, bytes: number): void {
    if (slot.share.bytes + bytes > maxHeldBytesPerKey) {
      throw new Fault(notice("rate_limited", "This key has too many large requests running."));
    }
    if (this.#heldBytes + bytes > maxHeldBytes) {
      throw new Fault(notice("overloaded", "The cell holds too many large requests."));
    }
    slot.bytes += bytes;
    slot.share.bytes += bytes;
    this.#heldBytes += bytes;
  }

  /** Gives a turn its body once the cell has time for it. */
  async paced({ controller }: Slot, { workspace, id }: Principal, arriving: Promise<Buffer> | Buffer): Promise<Buffer> {
    const body = await arriving;
    await this.turnstile.pass({ workspace, principal: id, signal: controller.signal }, body.length);
    return body;
  }

  leave(slot: Slot): void {
    if (--slot.share.turns === 0) this.#shares.delete(slot.key);
    slot.share.bytes -= slot.bytes;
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
