import { Fault, notice } from "../turn/notice.ts";
import { abortable } from "./abortable.ts";
import type { Clock } from "./clock.ts";

/** One life of an actor. */
export interface Activation {
  /** Resolves once it has ended and holds nothing, whether or not it was asked to. Never rejects. */
  readonly ended: Promise<void>;
  stop(): void;
}

export type Passivation = "idle" | "memory" | "crash" | "operator" | "shutdown";

export type SupervisorOptions<T> = {
  clock: Clock;
  /** Must give up, holding nothing, when `signal` aborts. An `overloaded` fault causes no back-off. */
  activate(signal: AbortSignal): Promise<T>;
  /** 0 never passivates an idle actor. */
  idleMs: number;
  /** The actor is active and nobody holds it. */
  idle(): void;
  passivated(reason: Passivation): void;
};

const firstBackOffMs = 250;
const maxBackOffMs = 30_000;
/** A caller waits out a back-off up to this long, and is refused during a longer one. */
const maxPatienceMs = 4_000;
/** A crash after this long an activation is a new fault, not a repeat. */
const healthyAfterMs = 30_000;

type Life<T> = { activation: T; startedMs: number; stoppedFor?: Passivation; gone: Promise<void> };

/**
 * Keeps at most one activation of an actor: started on demand, stopped when idle, and started again after a crash.
 * Each crash or failed start in a row doubles the wait before the next start.
 */
export class Supervisor<T extends Activation> {
  readonly #options: SupervisorOptions<T>;
  readonly #closing = new AbortController();
  #life: Life<T> | undefined;
  #starting: Promise<T> | undefined;
  #holders = 0;
  #releasedMs = 0;
  #cancelIdle: (() => void) | undefined;
  #failures = 0;
  #unloading: { freed(): void; ended: Promise<void> } | undefined;
  #backOff: { untilMs: number; cause: unknown } = { untilMs: 0, cause: undefined };

  constructor(options: SupervisorOptions<T>) {
    this.#options = options;
  }

  get starting(): boolean {
    return this.#starting !== undefined;
  }

  get current(): T | undefined {
    return this.#life?.stoppedFor ? undefined : this.#life?.activation;
  }

  /** Absent unless the actor is active and nobody holds it. */
  get idleSinceMs(): number | undefined {
    return this.current && this.#holders === 0 ? this.#releasedMs : undefined;
  }

  /** Keeps the actor from counting as idle until the result is called, once. */
  hold(): () => void {
    this.#holders++;
    this.#cancelIdle?.();
    return (): void => {
      this.#holders--;
      if (this.#holders === 0) this.#unloading?.freed();
      this.#noteIdle();
    };
  }

  async activation(signal: AbortSignal): Promise<T> {
    this.#closing.signal.throwIfAborted();
    if (this.current) return this.current;
    if (this.#backOff.untilMs - this.#options.clock.nowMs() > maxPatienceMs) throw this.#backOff.cause;
    return abortable(this.#start(), signal);
  }

  async passivate(reason: Passivation): Promise<void> {
    const life = this.#life;
    if (!life) return;
    life.stoppedFor ??= reason;
    life.activation.stop();
    await life.gone;
  }

  /** Stops the actor at the first moment when nobody holds it, unless `keep` is called before that. */
  unload(): Promise<void> {
    if (this.#unloading) return this.#unloading.ended;
    const unloading = { freed(): void {}, ended: Promise.resolve() };
    this.#unloading = unloading;
    unloading.ended = this.#stopWhenFree(unloading);
    return unloading.ended;
  }

  keep(): void {
    this.#unloading?.freed();
    this.#unloading = undefined;
  }

  async close(): Promise<void> {
    this.#closing.abort(new Fault(notice("model_unavailable", "The cell is shutting down.")));
    await Promise.allSettled([this.#starting]);
    await this.passivate("shutdown");
  }

  async #stopWhenFree(unloading: { freed(): void }): Promise<void> {
    while (this.#starting || this.#holders > 0) {
      await new Promise<void>((freed) => {
        unloading.freed = freed;
        this.#starting?.then(
          () => freed(),
          () => freed(),
        );
      });
      if (this.#unloading !== unloading) return;
    }
    this.#unloading = undefined;
    await this.passivate("operator");
  }

  #start(): Promise<T> {
    this.#starting ??= this.#activate().finally(() => {
      this.#starting = undefined;
    });
    return this.#starting;
  }

  async #activate(): Promise<T> {
    const { clock, activate } = this.#options;
    await this.#life?.gone;
    await this.#sleep(this.#backOff.untilMs - clock.nowMs());
    try {
      const activation = await activate(this.#closing.signal);
      const life: Life<T> = {
        activation,
        startedMs: clock.nowMs(),
        gone: activation.ended.then(() => this.#end(life)),
      };
      this.#life = life;
      this.#noteIdle();
      return activation;
    } catch (error) {
      if (!(error instanceof Fault && error.notice.code === "overloaded")) this.#fail(error);
      throw error;
    }
  }

  #end(life: Life<T>): void {
    this.#life = undefined;
    this.#cancelIdle?.();
    this.#options.passivated(life.stoppedFor ?? "crash");
    if (life.stoppedFor || this.#options.clock.nowMs() - life.startedMs >= healthyAfterMs) this.#failures = 0;
    if (life.stoppedFor) return;
    this.#fail(new Fault(notice("model_unavailable", "The model keeps crashing, and is waiting to start again.")));
    // A restart that fails is left to the next caller, who is told why.
    this.#start().catch(() => {});
  }

  #fail(cause: unknown): void {
    const delayMs = Math.min(firstBackOffMs * 2 ** this.#failures++, maxBackOffMs);
    this.#backOff = { untilMs: this.#options.clock.nowMs() + delayMs, cause };
  }

  #noteIdle(): void {
    if (this.#holders > 0 || !this.current) return;
    const { clock, idleMs, idle } = this.#options;
    this.#releasedMs = clock.nowMs();
    if (idleMs > 0) this.#cancelIdle = clock.after(idleMs, () => void this.passivate("idle"));
    idle();
  }

  async #sleep(delayMs: number): Promise<void> {
    this.#closing.signal.throwIfAborted();
    if (delayMs <= 0) return;
    let cancel: (() => void) | undefined;
    const slept = new Promise<void>((wake) => {
      cancel = this.#options.clock.after(delayMs, wake);
    });
    await abortable(slept, this.#closing.signal).finally(cancel);
  }
}
