import { Fault, notice } from "../../cells/turn/notice.ts";
import type { ProviderConfig, ProviderHealth } from "../config/provider-schema.ts";
import { Outage } from "./failures.ts";

const maxRetryAfterMs = 60_000;

/** One provider's circuit breaker. It takes reports rather than wrapping a promise, since a stream fails late. */
export class Circuit {
  readonly #settings: ProviderConfig["circuit"];
  readonly #onChange: (state: "open" | "closed") => void;
  readonly #now: () => number;
  #open = false;
  #failures = 0;
  /** No call goes out before this. */
  #openUntil = 0;
  /** A trial call is out, and no second one goes before this. */
  #trialUntil = 0;

  constructor(
    settings: ProviderConfig["circuit"],
    onChange: (state: "open" | "closed") => void,
    now = (): number => performance.now(),
  ) {
    this.#settings = settings;
    this.#onChange = onChange;
    this.#now = now;
  }

  get health(): Omit<ProviderHealth, "name"> {
    return { circuit: this.#open ? "open" : "closed", failures: this.#failures };
  }

  /** It would turn a call away now. */
  get paused(): boolean {
    return this.#open && this.#now() < this.#openUntil;
  }

  admit(): void {
    if (!this.#open) return;
    const now = this.#now();
    if (now < this.#openUntil || now < this.#trialUntil) {
      throw new Fault(notice("model_unavailable", "The provider is failing or has asked for a pause."));
    }
    this.#trialUntil = now + this.#settings.openMs;
  }

  /** Output has begun. The count stands until an answer is complete, so streams that keep breaking open it too. */
  answering(): void {
    if (!this.#open || this.#now() < this.#openUntil) return;
    this.#open = false;
    this.#onChange("closed");
  }

  succeeded(): void {
    this.#failures = 0;
    this.answering();
  }

  /** A caller's bad request or abort says nothing about the provider, and only frees the trial. */
  failed(error: unknown): void {
    this.#trialUntil = 0;
    if (!(error instanceof Outage)) return;
    const { failures, openMs } = this.#settings;
    const asked = Math.min(error.retryAfterMs ?? 0, maxRetryAfterMs);
    const pauseMs = Math.max(asked, ++this.#failures >= failures ? openMs : 0);
    if (pauseMs === 0) return;
    this.#openUntil = Math.max(this.#openUntil, this.#now() + pauseMs);
    if (this.#open) return;
    this.#open = true;
    this.#onChange("open");
  }
}
