import { maxSkewMs } from "../fabric/heartbeats.ts";
import { fail, ok, type Verdict, warn } from "./finding.ts";

/** How far another clock is ahead of this machine's. `past` is a time that has been, and so may be far behind. */
export type Reading = { of: string; aheadMs: number; past?: true };

/** An HTTP date has whole seconds, and arrives late. */
const toleratedMs = 5000;

const fix = "Run NTP on both machines. Receipts carry this clock's time, and keys and certificates expire by it.";

export function judgeClock(readings: Reading[]): Verdict[] {
  const wrong = readings.filter(({ aheadMs, past }) => (past ? aheadMs : Math.abs(aheadMs)) > toleratedMs);
  if (wrong.length > 0)
    return wrong.map(({ of, aheadMs }) => {
      const gap = `${Math.round(Math.abs(aheadMs) / 1000)} s ${aheadMs > 0 ? "behind" : "ahead of"}`;
      return (Math.abs(aheadMs) > maxSkewMs ? fail : warn)(`This clock is ${gap} ${of}.`, fix);
    });
  const others = readings.filter(({ past }) => !past).map(({ of }) => of);
  const compared = others.length > 0 ? `as for ${others.join(", ")}` : "and there is no other clock to compare with";
  return [ok(`It is ${new Date().toISOString().slice(0, 19)}Z, ${compared}.`)];
}
