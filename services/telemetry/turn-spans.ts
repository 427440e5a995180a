import { type Attributes, type Span, SpanKind, SpanStatusCode } from "@opentelemetry/api";
import type { Turn } from "../../cells/turn/turn.ts";
import { startSpan, traceparentOf } from "./hops.ts";

/** A turn's own span, which keeps its round-trips and hops in one trace. It is made when something first needs it. */
export class TurnSpans {
  readonly #spans = new WeakMap<Turn, Span>();

  traceparentOf(turn: Turn): string | undefined {
    return traceparentOf(this.#spanOf(turn)) ?? turn.caller.traceparent;
  }

  /** Returns the trace's id if it is exported. A flood that gets no receipts gets no spans. */
  end(turn: Turn, outcome: string, notice?: string): string | undefined {
    const recorded = turn.record === "closed";
    if (!recorded && !this.#spans.has(turn)) return undefined;
    const span = this.#spanOf(turn).setAttributes({
      ...attributesOf(turn),
      "cloister.receipt": recorded ? turn.id : undefined,
      "cloister.session": turn.session?.id,
      "cloister.outcome": outcome,
      "error.type": notice,
    });
    if (outcome === "failed") span.setStatus({ code: SpanStatusCode.ERROR });
    const exported = span.isRecording();
    span.end();
    return exported ? span.spanContext().traceId : undefined;
  }

  #spanOf(turn: Turn): Span {
    const span =
      this.#spans.get(turn) ?? startSpan("turn", SpanKind.SERVER, turn.caller.traceparent, {}, turn.startedAtMs);
    this.#spans.set(turn, span);
    return span;
  }
}

export function attributesOf({ id, cell, label, caller }: Turn): Attributes {
  return {
    "cloister.cell": cell.id,
    "cloister.label": label,
    "cloister.workspace": caller.principal.workspace,
    "cloister.receipt": id,
  };
}
