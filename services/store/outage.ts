import { Fault, notice } from "../../cells/turn/notice.ts";
import type { PostgresPlace } from "./postgres-place.ts";

/** The `cause` of an error that is the database's state and not a bug. Unlike a class, it crosses threads. */
export const outage = "outage";

/** The reason may name the database's user, so callers are not told it. */
export function outageFault(cause: Error): Fault {
  const recovery = "Try again shortly. If it goes on, ask an operator to check the cell's PostgreSQL.";
  return new Fault(notice("overloaded", "The cell cannot use its store just now.", { recovery }), { cause });
}

/** For operators. */
export function reasonOf(error: unknown): string {
  return ((error instanceof Fault && error.cause ? error.cause : error) as Error).message;
}

export function cannotOpen({ variable }: PostgresPlace, error: unknown): Error {
  return new Error(`Cannot open the store in ${variable}: ${reasonOf(error).replace(/\.$/, "")}.`);
}
