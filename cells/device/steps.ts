import type { SessionPart, ShownMessage } from "../session/parts.ts";

/** `place` tells a step from another of the same message that says the same. */
export type Step = { kind: string; place: string; says: object };

/** A message's finished steps, in order. `decided` holds what people said to calls, by the call's id. */
export function stepsOf(
  question: string,
  { parts, status, model, route, label, receipts }: ShownMessage,
  decided: ReadonlyMap<string, object>,
): Step[] {
  const last = parts.at(-1)?.type;
  const growing = status === "running" && (last === "text" || last === "thinking");
  return [
    { kind: "question", place: "question", says: { text: question } },
    ...(growing ? parts.slice(0, -1) : parts).flatMap((part, at) =>
      stepsOfPart(part, decided).map((step) => ({ ...step, place: `${at}` })),
    ),
    ...(status === "running"
      ? []
      : [{ kind: "outcome", place: "end", says: { status, model, route, label, receipts } }]),
  ];
}

function stepsOfPart(part: SessionPart, decided: ReadonlyMap<string, object>): Omit<Step, "place">[] {
  if (part.type === "thinking") return [{ kind: "thinking", says: { text: part.text } }];
  if (part.type === "tool_result") {
    const { type, callId, status, text, untrusted, changed, ...ruling } = part;
    return [
      ...(decided.has(callId) ? [{ kind: "decision", says: { callId, ...decided.get(callId) } }] : []),
      { kind: "verdict", says: { callId, ...ruling } },
      { kind: type, says: { callId, status, text, untrusted, changed } },
    ];
  }
  const { type: kind, ...says } = part;
  return [{ kind, says }];
}
