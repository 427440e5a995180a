import { Fault, notice } from "../turn/notice.ts";

export type Asker = { workspace: string; principal: string; signal: AbortSignal };

/** The right to run. */
export type Permit = {
  /** Lets others run, then resolves with the right to go on. Having been admitted once, it is never shed. */
  pass(): Promise<void>;
  /** Repeating it does nothing. */
  release(): void;
};

type Waiter = { admitted: boolean; grant(): void; shed(): void };

/** What a workspace, or a principal in one, has running and waiting. It exists only while it has either. */
type Share = { running: number; waiting: number; servedAt: number };
type Principal = Share & { waiters: Waiter[] };
type Workspace = Share & { principals: Map<string, Principal> };

/**
 * Runs up to `capacity` calls and keeps up to `maxWaiting` more. A free place goes to the workspace with the fewest
 * running, and within it to the principal with the fewest; ties go to whoever was served longest ago.
 */
export class FairQueue {
  readonly #workspaces = new Map<string, Workspace>();
  readonly #maxWaiting: number;
  readonly #changed: () => void;
  readonly #waitingFor: string;
  #capacity: number;
  #grants = 0;
  #running = 0;
  #waiting = 0;

  constructor(options: { capacity: number; maxWaiting: number; waitingFor?: string; changed?(): void }) {
    this.#capacity = options.capacity;
    this.#maxWaiting = options.maxWaiting;
    this.#changed = options.changed ?? ((): void => {});
    this.#waitingFor = options.waitingFor ?? "this model";
  }

  get running(): number {
    return this.#running;
  }

  get waiting(): number {
    return this.#waiting;
  }

  /** Calls that already run go on running. */
  resize(capacity: number): void {
    this.#capacity = capacity;
    this.#dispatch();
  }

  /** Throws `overloaded` when the queue is full, at once or when a caller with a smaller share needs the place. */
  async enter(asker: Asker): Promise<Permit> {
    asker.signal.throwIfAborted();
    if (this.#running >= this.#capacity && this.#waiting >= this.#maxWaiting) this.#makeRoom(asker);
    await this.#wait(asker, false);
    let held = true;
    const release = (): void => {
      if (!held) return;
      held = false;
      this.#count(asker, "running", -1);
      this.#dispatch();
    };
    const pass = async (): Promise<void> => {
      asker.signal.throwIfAborted();
      // Joining before leaving keeps the asker's share, and with it the record that it has just been served.
      const granted = this.#wait(asker, true);
      release();
      await granted;
      held = true;
    };
    return { pass, release };
  }

  #wait(asker: Asker, admitted: boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const { workspace, principal } = this.#count(asker, "waiting", 1);
      const leave = (): void => {
        asker.signal.removeEventListener("abort", abort);
        principal.waiters.splice(principal.waiters.indexOf(waiter), 1);
        this.#count(asker, "waiting", -1);
      };
      const abort = (): void => {
        leave();
        reject(asker.signal.reason);
        this.#changed();
      };
      const waiter: Waiter = {
        admitted,
        grant: (): void => {
          workspace.servedAt = principal.servedAt = ++this.#grants;
          this.#count(asker, "running", 1);
          leave();
          resolve();
        },
        shed: (): void => {
          leave();
          reject(overloaded(this.#waitingFor));
        },
      };
      principal.waiters.push(waiter);
      asker.signal.addEventListener("abort", abort, { once: true });
      this.#dispatch();
    });
  }

  #dispatch(): void {
    while (this.#running < this.#capacity) {
      const workspace = mostDeserving(this.#workspaces);
      const waiter = workspace && mostDeserving(workspace.principals)?.waiters[0];
      if (!waiter) break;
      waiter.grant();
    }
    this.#changed();
  }

  /** Without this, one caller's flood would fill the queue and keep everyone else out of it. */
  #makeRoom(asker: Asker): void {
    const own = this.#workspaces.get(asker.workspace);
    const other = longer(this.#workspaces, (own?.waiting ?? 0) + 1);
    const principal = other
      ? longer(other.principals, 0)
      : own && longer(own.principals, (own.principals.get(asker.principal)?.waiting ?? 0) + 1);
    const newest = principal?.waiters.findLast((waiter) => !waiter.admitted);
    if (!newest) throw overloaded(this.#waitingFor);
    newest.shed();
  }

  #count(asker: Asker, what: "running" | "waiting", change: 1 | -1): { workspace: Workspace; principal: Principal } {
    // A newcomer goes ahead only of whoever was served last, so that a stream of newcomers starves nobody.
    const noShare: Share = { running: 0, waiting: 0, servedAt: this.#grants - 0.5 };
    const workspace = this.#workspaces.get(asker.workspace) ?? { ...noShare, principals: new Map<string, Principal>() };
    const principal = workspace.principals.get(asker.principal) ?? { ...noShare, waiters: [] };
    if (what === "running") this.#running += change;
    else this.#waiting += change;
    workspace[what] += change;
    principal[what] += change;
    keepWhileUsed(workspace.principals, asker.principal, principal);
    keepWhileUsed(this.#workspaces, asker.workspace, workspace);
    return { workspace, principal };
  }
}

function keepWhileUsed<T extends Share>(shares: Map<string, T>, name: string, share: T): void {
  if (share.running + share.waiting > 0) shares.set(name, share);
  else shares.delete(name);
}

function mostDeserving<T extends Share>(shares: Map<string, T>): T | undefined {
  let best: T | undefined;
  for (const share of shares.values()) {
    if (share.waiting > 0 && (!best || (share.running - best.running || share.servedAt - best.servedAt) < 0)) {
      best = share;
    }
  }
  return best;
}

/** The share with the most waiting, if that is more than `than`. */
function longer<T extends Share>(shares: Map<string, T>, than: number): T | undefined {
  let longest: T | undefined;
  for (const share of shares.values()) if (share.waiting > (longest?.waiting ?? than)) longest = share;
  return longest;
}

function overloaded(what: string): Fault {
  return new Fault(notice("overloaded", `Too many calls are waiting for ${what}.`));
}
