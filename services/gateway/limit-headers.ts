import type { Turn } from "../../cells/turn/turn.ts";

/** Adds the rate-limit headers that the turn's wire format has. */
export function addLimitHeaders(headers: Record<string, string>, { headroom, caller, cell }: Turn): void {
  for (const measure of ["requests", "tokens"] as const) {
    const room = headroom[measure];
    if (!room) continue;
    headers[`x-ratelimit-limit-${measure}`] = String(room.limit);
    headers[`x-ratelimit-remaining-${measure}`] = String(room.remaining);
    headers[`x-ratelimit-reset-${measure}`] = `${Math.ceil(room.resetMs / 1000)}s`;
    if (caller.via !== "messages") continue;
    headers[`anthropic-ratelimit-${measure}-limit`] = String(room.limit);
    headers[`anthropic-ratelimit-${measure}-remaining`] = String(room.remaining);
    headers[`anthropic-ratelimit-${measure}-reset`] = new Date(cell.nowMs() + room.resetMs).toISOString();
  }
}

/** The stock clients would retry a spent budget at once, or sleep until it renews. */
export function retryHeaders({ headroom: { retryMs } }: Turn, code: string): Record<string, string> {
  const wait = retryMs !== undefined && (code === "usage_limit" || code === "rate_limited");
  return {
    ...(wait && { "retry-after": String(Math.ceil(retryMs / 1000)) }),
    ...(code === "usage_limit" && { "x-should-retry": "false" }),
  };
}
