import { clears } from "../policy/labels.ts";
import type { SessionMessage, ShownMessage } from "./parts.ts";
import type { SourceSpan } from "./state.ts";

export const maxSourceSpans = 5000;

export function sourceIds(spans: SourceSpan[]): string[] {
  return [...new Set(spans.map(({ id }) => id))];
}

/** What the message that is being written may be derived from. */
export function openSourceIds(spans: SourceSpan[]): string[] {
  return spans.filter(({ to }) => to === undefined).map(({ id }) => id);
}

/** An answer is derived from every answer that was in its prompt, so a source covers all from its first use on. */
export function isDerivedFrom(spans: SourceSpan[], ids: ReadonlySet<string>, seq: number): boolean {
  return ids.size > 0 && spans.some(({ id, from, to = Infinity }) => from <= seq && seq < to && ids.has(id));
}

/** A message as its owner may see it now. */
export function shown(
  message: SessionMessage,
  access: { spans: SourceSpan[]; unreadable: ReadonlySet<string>; labels: string[]; clearance: string },
): SessionMessage {
  const derived = message.role === "assistant" && isDerivedFrom(access.spans, access.unreadable, message.seq);
  return derived || !clears(access.labels, access.clearance, message.label)
    ? { ...message, parts: [{ type: "withheld" }], departures: [] }
    : message;
}

/** Without what is only the cell's business. */
export function publicMessage({
  seq: _seq,
  rewinds: _rewinds,
  departures: _departures,
  parts,
  ...message
}: SessionMessage): ShownMessage {
  return { ...message, parts: parts.map(publicPart) };
}

export function publicPart(part: SessionMessage["parts"][number]): SessionMessage["parts"][number] {
  return part.type === "thinking"
    ? { ...part, signature: undefined }
    : part.type === "attachment"
      ? { ...part, url: undefined }
      : part;
}
