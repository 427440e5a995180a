import { hashOf, type JournalHead, noHash } from "./chain.ts";
import type { OpenJournal } from "./verify.ts";

export type JournalAlarm = { kind: "gap" | "fork"; atMs: number; offered: JournalHead };

/** What a cell holds of a device's journal. An alarm freezes it until an operator resets it. */
export type KeptHead = JournalHead & { alarm?: JournalAlarm | undefined };

export const emptyHead = (cell: string): KeptHead => ({ cell, size: 0, hash: noHash, atMs: 0 });

/** How a stretch of a journal stands to a head: a `gap` if it starts after it or ends before it. */
export function breachOf(held: JournalHead, { head, from, entries }: OpenJournal): JournalAlarm["kind"] | undefined {
  if (from > held.size || head.size < held.size) return "gap";
  const there = from < held.size ? hashOf(entries[held.size - from - 1]) : (entries[0]?.previous ?? head.hash);
  return there === held.hash ? undefined : "fork";
}

/** A file that was `carried` may arrive after a later one, and is then no evidence of anything. */
export function advance(held: KeptHead, offered: OpenJournal, carried: boolean, nowMs: number): KeptHead {
  const { head } = offered;
  if (held.alarm || (carried && head.size < held.size && head.atMs < held.atMs)) return held;
  const kind = breachOf(held, offered);
  if (kind) return { ...held, alarm: { kind, atMs: nowMs, offered: head } };
  return head.size > held.size ? head : held;
}

export function alarmText(cell: string, { kind }: JournalAlarm): string {
  const what = kind === "gap" ? "has a gap: steps are missing" : "has forked: it differs from what was synced";
  return `The journal of ${cell} ${what}. The alarm stays until an operator runs \`cloister device reset ${cell}\`.`;
}
