import { UsageError } from "../config/usage-error.ts";

export function countOf(flag: string, written: string | undefined): number | undefined {
  if (written === undefined) return undefined;
  if (!/^[1-9]\d{0,6}$/.test(written)) throw new UsageError(`${flag} takes a whole number from 1 to 9999999.`);
  return Number(written);
}
