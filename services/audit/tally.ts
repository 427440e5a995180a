import type { Statement } from "../../cells/proof/statement.ts";
import { receiptType } from "../../cells/proof/type-names.ts";
import { placeOf } from "./event.ts";

const dimensions = ["outcome", "label", "route", "region", "modelRegion", "refusal", "gate", "action"] as const;
const topics = ["approvals", "policyChanges", "alarms"] as const;
const maxEntries = 200;
const maxValues = 1000;

type Dimension = (typeof dimensions)[number];
type Topic = (typeof topics)[number];

export type Entry = { position: number; atMs: number; what: string; by: string | null; reference: string };

/** What a report says of the leaves that passed a filter. Its size does not grow with theirs. */
export type Tally = {
  turns: number;
  actions: number;
  by: Record<Dimension, Map<string, number>>;
  /** `entries` are the latest. */
  lists: Record<Topic, { count: number; entries: Entry[] }>;
};

export function emptyTally(): Tally {
  return {
    turns: 0,
    actions: 0,
    by: Object.fromEntries(dimensions.map((name) => [name, new Map()])) as Tally["by"],
    lists: Object.fromEntries(topics.map((name) => [name, { count: 0, entries: [] as Entry[] }])) as Tally["lists"],
  };
}

function add(counts: Map<string, number>, value: string | null, count = 1): void {
  const key = value === null ? "(none)" : counts.size < maxValues || counts.has(value) ? value : "(others)";
  counts.set(key, (counts.get(key) ?? 0) + count);
}

function note(list: Tally["lists"][Topic], entries: Entry[], count = entries.length): void {
  list.count += count;
  list.entries.splice(0, list.entries.push(...entries) - maxEntries);
}

export function countIn(tally: Tally, statement: Statement, position: number, user: string | null): void {
  const { by, lists } = tally;
  if (statement.predicateType !== receiptType) {
    const [{ action, atMs, by: key = null }, [subject]] = [statement.predicate, statement.subject];
    const entry = {
      position,
      atMs,
      what: `${action} ${subject?.name}`,
      by: key,
      reference: subject?.digest.sha256 ?? "",
    };
    tally.actions++;
    add(by.action, action);
    if (/^(policy|revocations)\./.test(action)) note(lists.policyChanges, [entry]);
    if (action.startsWith("witness.")) note(lists.alarms, [entry]);
    return;
  }
  const turn = statement.predicate;
  const place = placeOf(turn);
  tally.turns++;
  add(by.outcome, turn.outcome);
  add(by.label, place.label);
  add(by.route, place.route);
  add(by.region, place.region);
  add(by.modelRegion, place.modelRegion);
  if (turn.outcome === "refused") add(by.refusal, turn.notice);
  for (const decision of turn.decisions) {
    if (decision.kind !== "gate") continue;
    add(by.gate, decision.ruling.reason);
    if (decision.ruling.reason !== "approved") continue;
    const what = `${decision.facts.tool} in ${turn.workspace}`;
    note(lists.approvals, [
      { position, atMs: turn.startedAtMs, what, by: user, reference: decision.facts.approval ?? "" },
    ]);
  }
}

export function merge(tally: Tally, later: Tally): void {
  tally.turns += later.turns;
  tally.actions += later.actions;
  for (const name of dimensions) for (const [value, count] of later.by[name]) add(tally.by[name], value, count);
  for (const name of topics) note(tally.lists[name], later.lists[name].entries, later.lists[name].count);
}
