import { valueKinds } from "../../cells/guard/kinds.ts";
import type { Attempt, Outcome } from "../../cells/proof/receipt.ts";
import { rulings } from "../../cells/tools/gate.ts";
import { type NoticeCode, noticeCodes } from "../../cells/turn/notice.ts";
import type { Charge } from "../../cells/turn/quota.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import { firstOf, type Instruments, others } from "./instruments.ts";

/** Pairs of a workspace and a model that get series of their own. */
const maxAccounts = 500;

/** Counts what turns decided and used. */
export class TurnMetrics {
  readonly #instruments: Instruments;
  readonly #hasRoom = firstOf(maxAccounts);

  constructor(instruments: Instruments) {
    this.#instruments = instruments;
    const { add } = instruments;
    for (const name of ["degraded", "masked", "withheld"] as const) add(name, 0);
    for (const kind of valueKinds) add("redactions", 0, { "cloister.kind": kind });
    for (const { verdict, reason } of rulings)
      add("verdicts", 0, { "cloister.verdict": verdict, "cloister.reason": reason });
    for (const code of noticeCodes) this.count("refused", code, undefined, 0);
    for (const route of ["local", "relay"]) this.count("completed", null, route, 0);
    for (const route of [undefined, "local", "relay"])
      for (const code of ["internal", "model_unavailable"] as const) this.count("failed", code, route, 0);
  }

  count(outcome: Outcome, code: NoticeCode | null, route?: string, turns = 1): void {
    this.#instruments.add("turns", turns, {
      "cloister.outcome": outcome,
      ...(code && { "cloister.notice": code }),
      ...(route && { "cloister.route": route }),
    });
  }

  ended({ decisions, withheld, candidate }: Turn, outcome: Outcome, code: NoticeCode | null): void {
    const { add } = this.#instruments;
    this.count(outcome, code, candidate?.route);
    if (withheld) add("withheld", withheld);
    for (const decision of decisions) {
      if (decision.kind === "route") for (const attempt of decision.attempts) this.#guarded(attempt);
      if (decision.kind !== "gate") continue;
      this.#guarded(decision);
      add("verdicts", 1, { "cloister.verdict": decision.ruling.verdict, "cloister.reason": decision.ruling.reason });
    }
  }

  used(workspace: string, model: string, { usage, costMicros }: Charge): void {
    const { add } = this.#instruments;
    const account = {
      "cloister.workspace": this.#hasRoom(`${workspace} ${model}`) ? workspace : others,
      "gen_ai.request.model": model,
    };
    add("usedTokens", usage.inputTokens, { ...account, "gen_ai.token.type": "input" });
    add("usedTokens", usage.outputTokens, { ...account, "gen_ai.token.type": "output" });
    add("cost", costMicros / 1e6, account);
  }

  #guarded({ redactions = {}, masked }: Pick<Attempt, "redactions" | "masked">): void {
    const { add } = this.#instruments;
    for (const [kind, count = 0] of Object.entries(redactions)) add("redactions", count, { "cloister.kind": kind });
    if (masked) add("masked", masked);
  }
}
