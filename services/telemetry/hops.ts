import {
  type Attributes,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { noticeOf } from "../../cells/turn/notice.ts";
import type { Instruments } from "./instruments.ts";

/** One cell's part in a turn that crosses cells. `traceparent` is what the next cell is given. */
export type Hop = { traceparent: string | undefined; failed(error: unknown): void; end(): void };

export type Hops = (name: "forward" | "lend", traceparent: string | undefined, attributes: Attributes) => Hop;

/** A cell that exports nothing still passes the trace on. */
export function hopsOf(cell: string, instruments: Instruments | undefined): Hops {
  if (!instruments) return (_, traceparent) => ({ traceparent, failed(): void {}, end(): void {} });
  for (const name of ["forward", "lend"])
    for (const outcome of ["completed", "failed"])
      instruments.add("hops", 0, { "cloister.hop": name, "cloister.outcome": outcome });
  return (name, traceparent, attributes) => {
    const kind = name === "forward" ? SpanKind.CLIENT : SpanKind.SERVER;
    const span = startSpan(name, kind, traceparent, { ...attributes, "cloister.cell": cell });
    let outcome = "completed";
    return {
      traceparent: traceparentOf(span) ?? traceparent,
      failed(error): void {
        outcome = "failed";
        span.setAttribute("error.type", noticeOf(error).code).setStatus({ code: SpanStatusCode.ERROR });
      },
      end(): void {
        instruments.add("hops", 1, { "cloister.hop": name, "cloister.outcome": outcome });
        span.end();
      },
    };
  };
}

/** Baggage and trace state are the caller's own text, so only the ids are taken. */
export function startSpan(
  name: string,
  kind: SpanKind,
  traceparent: string | undefined,
  attributes: Attributes,
  startTime?: number,
): Span {
  return trace
    .getTracer("cloister")
    .startSpan(
      name,
      { kind, attributes, ...(startTime && { startTime }) },
      propagation.extract(ROOT_CONTEXT, { traceparent }),
    );
}

/** Absent where spans are not exported. */
export function traceparentOf(span: Span): string | undefined {
  const carrier: { traceparent?: string } = {};
  propagation.inject(trace.setSpan(ROOT_CONTEXT, span), carrier);
  return carrier.traceparent;
}
