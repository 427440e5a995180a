import { z } from "zod";
import { UsageError } from "../config/usage-error.ts";

type Described = Record<"user" | "workspace" | "model", string | null> & { statement: string };

export function whatOf({ user, workspace, model, statement }: Described): string {
  const { subject, predicate } = JSON.parse(statement);
  if (predicate.action) return `${subject[0].name}${predicate.by ? ` by key ${predicate.by}` : ""}`;
  return [`${user || "(erased)"} in ${workspace || predicate.workspace}`, model, predicate.notice]
    .filter(Boolean)
    .join(", ");
}

export function positionOf(flag: string, written: string): bigint {
  if (!/^(-1|\d{1,15})$/.test(written)) throw new UsageError(`${flag} takes a position in the log, from -1.`);
  return BigInt(written);
}

export function momentOf(flag: string, written: string, intoDayMs: number): bigint {
  if (z.iso.date().safeParse(written).success) return BigInt(Date.parse(written) + intoDayMs);
  if (z.iso.datetime({ offset: true }).safeParse(written).success) return BigInt(Date.parse(written));
  throw new UsageError(`${flag} takes a day as YYYY-MM-DD, or a time such as 2026-03-01T09:30:00Z.`);
}
