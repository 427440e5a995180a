export type Window = "minute" | "day" | "month";

/** The windows that the store counts, and that cells share. Their periods are UTC's. */
export type Span = Exclude<Window, "minute">;

export const minuteMs = 60_000;
export const dayMs = 86_400_000;

let latest = { day: 0, month: 0 };

/** A period is known by its end. */
export function endOf(span: Span, atMs: number): number {
  const day = (Math.floor(atMs / dayMs) + 1) * dayMs;
  if (day !== latest.day) {
    const date = new Date(atMs);
    latest = { day, month: Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1) };
  }
  return latest[span];
}

export function dayOf(atMs: number): string {
  return new Date(atMs).toISOString().slice(0, 10);
}
