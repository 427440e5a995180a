import type { Member } from "../../cells/fabric/member.ts";
import { compilePolicy } from "../../cells/policy/policy.ts";
import { policySchema } from "../../cells/policy/schema.ts";
import { Fault } from "../../cells/turn/notice.ts";
import type { Quota } from "../../cells/turn/quota.ts";
import { type Handler, type Peers, single, Unreachable } from "../../services/fabric/peers.ts";
import { fabricLedger } from "../../services/quota/fabric-ledger.ts";
import type { Allowance, AllowanceChange } from "../../services/store/allowances.ts";
import { legal } from "./cell.ts";
import { memoryCell, turnOf } from "./scripted.ts";

export function policyOf(budget: object, home = "a") {
  return compilePolicy(
    policySchema.parse({ organizations: [{ id: "acme" }], workspaces: [{ ...legal, home, budget }] }),
  );
}

/** One cell's ledger, and what its store would remember. */
type Process = { quota: Quota; handlers: Map<string, Handler>; open: Set<{ tokens: number }> };

/** The ledgers of cells a, b and c, in simulated time, on a network that delays and loses messages. */
export class LeaseFabric {
  nowMs = Date.UTC(2027, 0, 30, 12);
  /** The chance that a request, or an answer, is lost. */
  loss = 0;
  calls = 0;
  readonly down = new Set<string>();
  readonly charged: Record<string, number> = { a: 0, b: 0, c: 0 };
  readonly rows = new Map<string, Allowance[]>();
  readonly #processes = new Map<string, Process>();
  readonly #timers = new Set<{ atMs: number; act(): void }>();
  readonly #cell = memoryCell([], { nowMs: () => this.nowMs, policy: () => this.policy }).cell;
  readonly #random: () => number;
  policy;

  readonly clock = {
    nowMs: () => this.nowMs,
    after: (delayMs: number, act: () => void) => {
      const timer = { atMs: this.nowMs + delayMs, act };
      this.#timers.add(timer);
      return () => void this.#timers.delete(timer);
    },
  };

  constructor(budget: object, random = () => 0.5) {
    this.policy = policyOf(budget);
    this.#random = random;
    for (const cell of Object.keys(this.charged)) this.restart(cell);
  }

  get spent() {
    return Object.values(this.charged).reduce((sum, tokens) => sum + tokens);
  }

  /** As after a crash: its open turns are charged all that they held. */
  restart(cell: string) {
    const old = this.#processes.get(cell);
    for (const { tokens } of old?.open ?? []) this.charged[cell]! += tokens;
    const handlers = new Map<string, Handler>();
    const peers: Peers = {
      live: () => Object.keys(this.charged).map((each) => ({ cell: each }) as Member),
      serve: (method, handler) => void handlers.set(method, handler),
      call: (to, method, request, signal) => this.#call(cell, handlers, to.cell, method, request, signal),
    };
    const names = { organization: "acme", workspace: "legal", user: "anna", key: "" };
    const spending = [{ ...names, today: true, tokens: this.charged[cell]!, costMicros: 0 }];
    const parts = { cell, clock: this.clock, peers, policy: () => this.policy, store: this.#storeOf(cell), spending };
    this.#processes.set(cell, { quota: fabricLedger(parts), handlers, open: new Set() });
  }

  /** A turn that holds 100 tokens. Resolves to its notice, if it is refused. */
  async turn(cell: string, uses = 100, lastsMs = 10) {
    const process = this.#processes.get(cell)!;
    const turn = turnOf(this.#cell);
    const demand = { size: { bytes: 0, fixedTokens: 40 }, maxTokens: 60, maxOutputTokens: 60, price: undefined };
    try {
      const reservation = await process.quota.reserve(turn, { ...demand, relayed: true });
      const held = { tokens: 100 };
      process.open.add(held);
      await this.sleep(lastsMs);
      process.open.delete(held);
      if (process !== this.#processes.get(cell)) return {};
      this.charged[cell]! += uses;
      reservation.settle(uses, 0);
      return { headroom: turn.headroom };
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      return error.notice as { code?: string; message?: string; headroom?: undefined };
    }
  }

  sleep(delayMs: number) {
    return new Promise<void>((resolve) => this.clock.after(delayMs, resolve));
  }

  /** Moves time on until the work has ended, and throws if it hangs. */
  async run<Value>(work: Promise<Value>) {
    let ended = false;
    const untilMs = this.nowMs + 600_000;
    const end = () => (ended = true);
    work.then(end, end);
    for (await new Promise(setImmediate); !ended; await new Promise(setImmediate)) {
      const [next] = [...this.#timers].sort((one, other) => one.atMs - other.atMs);
      if (!next || next.atMs > untilMs) throw new Error("It hangs.");
      this.#timers.delete(next);
      this.nowMs = next.atMs;
      next.act();
    }
    return work;
  }

  async *#call(from: string, own: object, to: string, method: string, request: Uint8Array, signal: AbortSignal) {
    this.calls++;
    const travel = async () => {
      await this.sleep(1 + Math.floor(this.#random() ** 4 * 300));
      const cut = from !== to && (this.down.has(to) || this.down.has(from) || this.#random() < this.loss);
      if (!cut && this.#processes.get(from)!.handlers === own) return;
      await this.sleep(4000);
      throw new Unreachable("Lost.");
    };
    await travel();
    const handler = this.#processes.get(to)!.handlers.get(method)!;
    const answer = await single(handler(request, { cell: from, region: null, clearance: null }, signal));
    await travel();
    yield answer;
  }

  #storeOf(cell: string) {
    return {
      readAllowances: async (counter: string) => this.rows.get(`${cell} ${counter}`) ?? [],
      swapAllowances: async ({ counter, seen, rows }: AllowanceChange) => {
        await this.sleep(2);
        const now = this.rows.get(`${cell} ${counter}`) ?? [];
        if (JSON.stringify(now) !== JSON.stringify(seen)) return false;
        const kept = now.filter((row) => !rows.some((changed) => changed.cell === row.cell));
        this.rows.set(`${cell} ${counter}`, [...kept, ...rows]);
        return true;
      },
    };
  }
}
