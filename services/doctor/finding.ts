import { Fault } from "../../cells/turn/notice.ts";

/** `fail` stops the cell or a feature that it is given; `warn` will, or costs something. Both come with a `fix`. */
export type Verdict = { status: "ok"; message: string } | { status: "warn" | "fail"; message: string; fix: string };

export type Finding = Verdict & { check: string };

export const ok = (message: string): Verdict => ({ status: "ok", message });
export const warn = (message: string, fix: string): Verdict => ({ status: "warn", message, fix });
export const fail = (message: string, fix: string): Verdict => ({ status: "fail", message, fix });

/** What `examine` throws is a failure too. `fix` is for one that brings no recovery of its own. */
export async function checked(
  check: string,
  fix: string,
  examine: () => Promise<Verdict | Verdict[]>,
): Promise<Finding[]> {
  const verdicts = await examine().catch((error: Error) =>
    fail(error.message, error instanceof Fault ? error.notice.recovery : fix),
  );
  return [verdicts].flat().map((verdict) => ({ check, ...verdict }));
}

const dayMs = 86_400_000;
const renewWithinDays = 30;

export function expiryOf(what: string, endMs: number, fix: string): Verdict {
  const day = new Date(endMs).toISOString().slice(0, 10);
  if (endMs < Date.now()) return fail(`${what} expired on ${day}.`, fix);
  if (endMs < Date.now() + renewWithinDays * dayMs) return warn(`${what} expires on ${day}.`, fix);
  return ok(`${what} is valid until ${day}.`);
}
