import type { Claimed, Counters, Guard, Tally } from "./counters.ts";
import { type Answer, type Ask, ask, callCell, type Link, recall, serveCells } from "./lease-calls.ts";
import { nameOf, type Spender } from "./limits.ts";
import { lookAgainMs } from "./patience.ts";

/** What came of asking a keeper. */
export type Supply = Answer | "away";

type Asked = { supply: Promise<Supply>; answer?: Supply };

/** A cell's side of its allowances. They live in its counters, so replicas share them and a restart asks again. */
export class Holder {
  readonly #counters: Counters;
  readonly #link: Link;
  readonly #onFailure: (home: string, error: Error) => void;
  /** Asks in flight; and for a moment those that brought too little, so that a flood of refusals makes few calls. */
  readonly #asked = new Map<string, Asked>();

  constructor(counters: Counters, link: Link, onFailure: (home: string, error: Error) => void) {
    this.#counters = counters;
    this.#link = link;
    this.#onFailure = onFailure;
    serveCells(link, recall, ({ revision, ...period }, home) => counters.release({ ...period, home }, revision));
  }

  /** Asks for each allowance that a failed claim found short. Absent if there is none. */
  topUp(
    spender: Spender,
    atMs: number,
    guards: Guard[],
    claimed: Claimed,
  ): Promise<(Supply | undefined)[]> | undefined {
    const supplies = guards.map(({ limit, need }, at) => {
      const { owner, measure, window, home, amount } = limit;
      const { spent, reserved, allowed } = claimed.tallies[at] as Tally;
      const used = spent + reserved;
      if (home === undefined || used + need <= allowed) return undefined;
      const key = `${claimed.epoch} ${home} ${amount} ${nameOf(limit, atMs)}`;
      const known = this.#asked.get(key);
      const recalled = typeof known?.answer === "object" && allowed < known.answer.allowed;
      if (known && !recalled) return known.supply;
      const counter = { owner, measure, window } as Ask["counter"];
      const wanted = Math.min(used + need, Number.MAX_SAFE_INTEGER);
      return this.#share(key, this.#ask(home, { counter, atMs, spender, limit: amount, spent, wanted }, claimed.epoch));
    });
    return supplies.some(Boolean) ? Promise.all(supplies) : undefined;
  }

  #share(key: string, asking: Promise<Supply>): Promise<Supply> {
    const forget = (): void => {
      if (this.#asked.get(key) === asked) this.#asked.delete(key);
    };
    const keep = (answer: Supply): Supply => {
      asked.answer = answer;
      if (answer === "away" || answer.last) this.#link.clock.after(lookAgainMs, forget);
      else forget();
      return answer;
    };
    const asked: Asked = { supply: asking.then(keep) };
    asked.supply.catch(forget);
    this.#asked.set(key, asked);
    return asked.supply;
  }

  async #ask(home: string, request: Ask, epoch: string): Promise<Supply> {
    const answer = await callCell(this.#link, home, ask, request).catch((error) => void this.#onFailure(home, error));
    if (!answer) return "away";
    const { allowed, revision, under, others } = answer;
    const { counter, atMs } = request;
    await this.#counters.grant({ counter, atMs, home }, { allowed, revision, under, others }, epoch);
    return answer;
  }
}
