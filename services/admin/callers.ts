import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Credentials } from "../signin/credentials.ts";
import type { AdminRole, KeyHolder } from "../store/keys.ts";

const maxCallsPerKey = 32;
const maxCalls = 256;
const recheckMs = 500;

/** `key` is for other cells, and `by` is its id. `signal` aborts with a `Fault` when the key stops being good, or the cell shuts down. */
export type Caller = { key: string; by: string; signal: AbortSignal; leave(): void };

const recovery =
  "Send an operator's or auditor's key as `authorization: Bearer KEY`. Make one with `cloister key create --role operator`.";

/** The calls that are open, each for as long as its key is good. */
export class Callers {
  readonly #credentials: Credentials;
  readonly #open = new Map<AbortController, string>();
  #closed: Fault | undefined;

  constructor(credentials: Credentials) {
    this.#credentials = credentials;
  }

  /** An operator may do all that an auditor may. The call also ends when `gone` aborts. */
  async enter(key: string, needed: AdminRole, gone: AbortSignal): Promise<Caller> {
    const { key: by, pass } = await this.#holderOf(key, needed);
    gone.throwIfAborted();
    if (this.#closed) throw this.#closed;
    if ([...this.#open.values()].filter((id) => id === by).length >= maxCallsPerKey)
      throw new Fault(notice("rate_limited", `This key already has ${maxCallsPerKey} admin calls open.`));
    if (this.#open.size >= maxCalls) throw new Fault(notice("overloaded", `${maxCalls} admin calls are open.`));

    const call = new AbortController();
    const recheck = setInterval(() => this.#holderOf(key, needed).catch((error) => call.abort(error)), recheckMs);
    const leave = (): void => call.abort();
    gone.addEventListener("abort", leave);
    this.#open.set(call, by);
    call.signal.addEventListener("abort", () => {
      clearInterval(recheck);
      gone.removeEventListener("abort", leave);
      this.#open.delete(call);
    });
    return { key: pass?.() ?? key, by, signal: call.signal, leave };
  }

  close(): void {
    this.#closed = new Fault(notice("overloaded", "The cell is shutting down."));
    for (const call of [...this.#open.keys()]) call.abort(this.#closed);
  }

  async #holderOf(key: string, needed: AdminRole): Promise<KeyHolder> {
    const holder = await this.#credentials.adminOf(key);
    if (!holder) {
      const message = key ? "The key is unknown, expired or revoked." : "The call has no key.";
      throw new Fault(notice("unauthenticated", message, { recovery }));
    }
    if (!holder.role) throw new Fault(notice("forbidden", "This is a member's key, for turns.", { recovery }));
    if (needed === "operator" && holder.role !== needed)
      throw new Fault(notice("forbidden", "An auditor's key only reads.", { recovery: "Use an operator's key." }));
    return holder;
  }
}
