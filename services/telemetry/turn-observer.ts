import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import type { Logger } from "pino";
import type { NoticeCode } from "../../cells/turn/notice.ts";
import type { RoundTripObserver, TurnObserver } from "../../cells/turn/ports.ts";
import { plainName } from "../../cells/turn/site.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import { startSpan, traceparentOf } from "./hops.ts";
import type { Instruments } from "./instruments.ts";
import { withoutContent } from "./logger.ts";

export type CellObserver = TurnObserver & {
  /** A refusal before any turn began. */
  turnedAway(code: NoticeCode): void;
};

type Call = Parameters<TurnObserver["roundTrip"]>[1];

const unobserved: RoundTripObserver = { firstOutput(): void {}, ended(): void {} };

/** Without `instruments` nothing is exported, and no work is done for spans or metrics. */
export function turnObserver(logger: Logger, instruments: Instruments | undefined): CellObserver {
  return {
    roundTrip: (turn, call) => (instruments ? observeRoundTrip(instruments, turn, call) : unobserved),
    ended(turn, outcome, code): void {
      const { workspace, id: principal } = turn.caller.principal;
      const { model, route, degraded } = turn.candidate ?? {};
      instruments?.turns.add(1, {
        "cloister.outcome": outcome,
        "cloister.notice": code ?? undefined,
        "cloister.route": route,
      });
      // What gets no receipt gets no line either, or a flood would fill the disk after all.
      if (turn.record !== "closed") return;
      const { inputTokens, outputTokens } = turn.usage;
      const { id: receipt, label } = turn;
      const ms = Date.now() - turn.startedAtMs;
      const notice = code ?? undefined;
      logger.info(
        {
          receipt,
          workspace,
          principal,
          label,
          model,
          route,
          degraded,
          outcome,
          notice,
          inputTokens,
          outputTokens,
          ms,
        },
        "turn",
      );
    },
    turnedAway: (code) => instruments?.turns.add(1, { "cloister.outcome": "refused", "cloister.notice": code }),
    unexpected: (error) => logger.error({ error: withoutContent(error) }, "unexpected error"),
  };
}

function observeRoundTrip(
  instruments: Instruments,
  turn: Turn,
  { purpose, candidate, runtime }: Call,
): RoundTripObserver {
  const operation = purpose === "chat" ? "chat" : "embeddings";
  const series = {
    "gen_ai.operation.name": operation,
    "gen_ai.provider.name": runtime,
    "gen_ai.request.model": plainName(candidate.model),
    "cloister.route": candidate.route,
  };
  const attributes = {
    ...series,
    "cloister.runtime": runtime,
    "cloister.degraded": candidate.degraded,
    "cloister.cell": turn.cell.id,
    "cloister.label": turn.label,
    "cloister.workspace": turn.caller.principal.workspace,
    "cloister.receipt": turn.id,
  };
  const span = startSpan(`${operation} ${candidate.model}`, SpanKind.CLIENT, turn.caller.traceparent, attributes);
  const startedMs = performance.now();
  const elapsed = (): number => (performance.now() - startedMs) / 1000;
  return {
    traceparent: traceparentOf(span),
    firstOutput: () => instruments.firstToken.record(elapsed(), series),
    ended({ usage, finish, error }): void {
      instruments.duration.record(elapsed(), error ? { ...series, "error.type": error } : series);
      instruments.tokens.record(usage.inputTokens, { ...series, "gen_ai.token.type": "input" });
      instruments.tokens.record(usage.outputTokens, { ...series, "gen_ai.token.type": "output" });
      span.setAttributes({
        "gen_ai.response.model": error ? undefined : candidate.model,
        "gen_ai.response.finish_reasons": finish && [finish],
        "gen_ai.usage.input_tokens": usage.inputTokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cachedTokens,
        "gen_ai.usage.output_tokens": usage.outputTokens,
        "error.type": error,
      });
      if (error) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end();
    },
  };
}
