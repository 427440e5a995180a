import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import type { Logger } from "pino";
import type { NoticeCode } from "../../cells/turn/notice.ts";
import type { RoundTripObserver, TurnObserver } from "../../cells/turn/ports.ts";
import { plainName } from "../../cells/turn/site.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import { startSpan, traceparentOf } from "./hops.ts";
import type { Instruments } from "./instruments.ts";
import { unexpectedIn } from "./logger.ts";
import { TurnMetrics } from "./turn-metrics.ts";
import { attributesOf, TurnSpans } from "./turn-spans.ts";

export type CellObserver = TurnObserver & {
  /** A refusal before any turn began. */
  turnedAway(code: NoticeCode): void;
};

type Call = Parameters<TurnObserver["roundTrip"]>[1];

type Exporting = { instruments: Instruments; metrics: TurnMetrics; spans: TurnSpans };

const unobserved: RoundTripObserver = { firstOutput(): void {}, ended(): void {} };

/** Without `instruments` nothing is exported, and no work is done for spans or metrics. */
export function turnObserver(logger: Logger, instruments: Instruments | undefined): CellObserver {
  const exporting = instruments && { instruments, metrics: new TurnMetrics(instruments), spans: new TurnSpans() };
  return {
    roundTrip: (turn, call) => (exporting ? observeRoundTrip(exporting, turn, call) : unobserved),
    traceparentOf: (turn) => exporting?.spans.traceparentOf(turn),
    forwarded: (turn) => void exporting?.spans.end(turn, "forwarded"),
    ended(turn, outcome, code): void {
      const { workspace, id: principal } = turn.caller.principal;
      const { model, route, degraded } = turn.candidate ?? {};
      const notice = code ?? undefined;
      exporting?.metrics.ended(turn, outcome, code);
      const trace = exporting?.spans.end(turn, outcome, notice);
      // What gets no receipt gets no line either, or a flood would fill the disk after all.
      if (turn.record !== "closed") return;
      const { inputTokens, outputTokens } = turn.usage;
      const { id: receipt, label } = turn;
      const ms = Date.now() - turn.startedAtMs;
      logger.info(
        {
          receipt,
          trace,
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
    turnedAway: (code) => exporting?.metrics.count("refused", code),
    unexpected: unexpectedIn(logger, instruments),
  };
}

function observeRoundTrip(
  { instruments, metrics, spans }: Exporting,
  turn: Turn,
  { purpose, candidate, runtime }: Call,
): RoundTripObserver {
  const operation = purpose === "chat" ? "chat" : "embeddings";
  const model = plainName(candidate.model);
  const series = {
    "gen_ai.operation.name": operation,
    "gen_ai.provider.name": runtime,
    "gen_ai.request.model": model,
    "cloister.route": candidate.route,
  };
  const attributes = {
    ...series,
    "cloister.runtime": runtime,
    "cloister.degraded": candidate.degraded,
    ...attributesOf(turn),
  };
  const span = startSpan(`${operation} ${candidate.model}`, SpanKind.CLIENT, spans.traceparentOf(turn), attributes);
  if (candidate.degraded) instruments.add("degraded", 1);
  const startedMs = performance.now();
  const elapsed = (): number => (performance.now() - startedMs) / 1000;
  return {
    traceparent: traceparentOf(span),
    firstOutput: () => instruments.record("firstToken", elapsed(), series),
    ended({ usage, costMicros, finish, error }): void {
      metrics.used(turn.caller.principal.workspace, model, { usage, costMicros });
      instruments.record("duration", elapsed(), error ? { ...series, "error.type": error } : series);
      instruments.record("tokens", usage.inputTokens, { ...series, "gen_ai.token.type": "input" });
      instruments.record("tokens", usage.outputTokens, { ...series, "gen_ai.token.type": "output" });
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
