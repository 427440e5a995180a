import { abortable } from "../../cells/actor/abortable.ts";
import type { Clock } from "../../cells/actor/clock.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";

/** A model that takes memory. */
export interface Tenant {
  /** Absent while it is loading or in use. */
  readonly idleSinceMs: number | undefined;
  /** Resolves once its reservation has been released. */
  passivate(reason: "memory"): Promise<void>;
}

export const megabyte = 2 ** 20;

/** How long a load waits for busy models to fall idle. */
const maxWaitMs = 30_000;

/** The memory of all loaded models together. */
export class MemoryBudget {
  readonly #totalBytes: number;
  readonly #clock: Clock;
  readonly #reserved = new Map<Tenant, number>();
  readonly #waiters = new Set<() => void>();

  constructor(totalBytes: number, clock: Clock) {
    this.#totalBytes = totalBytes;
    this.#clock = clock;
  }

  requireFit(bytes: number): void {
    if (bytes > this.#totalBytes) {
      const [needed, total] = [Math.ceil(bytes / megabyte), Math.floor(this.#totalBytes / megabyte)];
      throw new Fault(
        notice("model_unavailable", `The model needs ${needed} MB, and the memory budget is ${total} MB.`, {
          recovery:
            "Ask an operator to raise inference.memoryBudgetMb, or lower the model's contextTokens or sequences.",
        }),
      );
    }
  }

  /** Unloads idle models, least recently used first, and waits for busy ones if that is not enough. */
  async reserve(tenant: Tenant, bytes: number, signal: AbortSignal): Promise<void> {
    this.requireFit(bytes);
    const deadlineMs = this.#clock.nowMs() + maxWaitMs;
    for (;;) {
      signal.throwIfAborted();
      const tenants = [...this.#reserved.keys()];
      if (this.#held(tenants) + bytes <= this.#totalBytes) break;
      const busy = tenants.filter((other) => other.idleSinceMs === undefined);
      const [stalest] = tenants
        .filter((other) => other.idleSinceMs !== undefined)
        .sort((a, b) => (a.idleSinceMs ?? 0) - (b.idleSinceMs ?? 0));
      if (stalest && this.#held(busy) + bytes <= this.#totalBytes) await stalest.passivate("memory");
      else await this.#change(deadlineMs, signal);
    }
    this.#reserved.set(tenant, bytes);
  }

  release(tenant: Tenant): void {
    this.#reserved.delete(tenant);
    this.reconsider();
  }

  /** Call it when a tenant falls idle. */
  reconsider(): void {
    for (const wake of this.#waiters) wake();
  }

  #held(tenants: Tenant[]): number {
    return tenants.reduce((sum, tenant) => sum + (this.#reserved.get(tenant) ?? 0), 0);
  }

  async #change(deadlineMs: number, signal: AbortSignal): Promise<void> {
    const leftMs = deadlineMs - this.#clock.nowMs();
    if (leftMs <= 0) throw new Fault(notice("overloaded", "Other models are busy and hold the memory this one needs."));
    let wake = (): void => {};
    const changed = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const cancel = this.#clock.after(leftMs, wake);
    this.#waiters.add(wake);
    await abortable(changed, signal).finally(() => {
      cancel();
      this.#waiters.delete(wake);
    });
  }
}

type Sized = { purpose: "chat" | "embedding"; sizeBytes: number };

/** A guess at what a model needs beside its weights, with the least context worth having. */
const leastExtraBytes = 512 * megabyte;

/**
 * What a model sizes its sequences to. Where all the models fit side by side, chat models share what is spare. Where
 * they must take turns, each leaves room for the embedders if it can, since one turn may use both.
 */
export function allowanceBytes(model: Sized, all: Sized[], totalBytes: number): number {
  const least = (models: Sized[]): number => models.reduce((sum, each) => sum + each.sizeBytes + leastExtraBytes, 0);
  const embedders = all.filter((each) => each.purpose === "embedding");
  if (model.purpose === "embedding") return totalBytes;
  const spare = totalBytes - least(all);
  if (spare >= 0) return Math.floor(least([model]) + spare / (all.length - embedders.length));
  return least([model, ...embedders]) <= totalBytes ? totalBytes - least(embedders) : totalBytes;
}
