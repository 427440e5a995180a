import { z } from "zod";
import { evidenceSchema, policyProofSchema } from "../../cells/proof/bundle.ts";
import { shownAttempt } from "../../cells/proof/cascade.ts";
import { ProofError } from "../../cells/proof/proof-error.ts";
import type { Attempt, Receipt } from "../../cells/proof/receipt.ts";
import type { Statement } from "../../cells/proof/statement.ts";
import { receiptType } from "../../cells/proof/type-names.ts";
import { plainName } from "../../cells/turn/site.ts";
import type { LeafListing, LeafQuery } from "../store/leaves.ts";

export type Filter = Omit<LeafQuery, "after" | "before" | "limit">;

const hashes = z.array(z.string()).max(64);

/** The lines of an export that are not events. `frontier` is the tree before `from`; a filtered export has none. */
export const contextLineSchema = z.discriminatedUnion("type", [
  evidenceSchema.extend({
    type: z.literal("cloister.checkpoint"),
    from: z.int().nonnegative(),
    frontier: hashes.nullable(),
  }),
  policyProofSchema.extend({ type: z.literal("cloister.policy") }),
]);

export type ContextLine = z.output<typeof contextLineSchema>;

export const eventLineSchema = z.looseObject({
  position: z.int().nonnegative(),
  statement: z.string(),
  user: z.string().nullable().default(null),
  model: z.string().nullable().default(null),
  proof: hashes.optional(),
});

export type Event = Record<string, string | number | null>;

type Turn = Receipt["predicate"];

function attemptsOf({ decisions }: Turn): Attempt[] {
  const attempts: Attempt[] = [];
  for (const decision of decisions) if (decision.kind === "route") attempts.push(...decision.attempts);
  return attempts;
}

/** The label that a turn ended with, the region of its cell, and where its model ran. */
export function placeOf(turn: Turn): Record<"label" | "region" | "route" | "modelRegion", string | null> {
  const routed = turn.decisions.findLast((decision) => decision.kind !== "gate");
  const tried = turn.decisions.findLast((decision) => decision.kind === "route" && decision.attempts.length > 0);
  const attempt = tried?.kind === "route" ? (shownAttempt(tried.attempts) ?? tried.attempts.at(-1)) : undefined;
  const model = tried?.kind === "route" ? tried.facts.models.find(({ name }) => name === attempt?.model) : undefined;
  return {
    label: turn.labelSources.at(-1)?.label ?? routed?.facts.label ?? null,
    region: routed?.facts.cell.region ?? null,
    route: attempt?.route ?? null,
    modelRegion: model?.region ?? null,
  };
}

/** A leaf as a SIEM wants it. All but `user` follows from the statement. */
export function eventOf(
  statement: Statement,
  { position, user, model }: Pick<LeafListing, "position" | "user" | "model">,
): Event {
  const { id, cell } = statement.predicate;
  if (statement.predicateType !== receiptType) {
    const { atMs, action, by = null } = statement.predicate;
    const time = new Date(atMs).toISOString();
    return {
      type: "cloister.action",
      position,
      id,
      time,
      cell,
      action,
      subject: statement.subject[0]?.name ?? null,
      by,
    };
  }
  const turn = statement.predicate;
  return {
    type: "cloister.turn",
    position,
    id,
    time: new Date(turn.startedAtMs).toISOString(),
    cell,
    organization: turn.organization,
    workspace: turn.workspace,
    user,
    principal: turn.principal,
    key: turn.key,
    via: turn.via,
    session: turn.session?.id ?? null,
    outcome: turn.outcome,
    notice: turn.notice,
    model,
    ...placeOf(turn),
    toolCalls: turn.decisions.filter((decision) => decision.kind === "gate" && decision.result !== null).length,
    ...turn.usage,
    costMicros: turn.costMicros,
    durationMs: turn.endedAtMs === null ? null : turn.endedAtMs - turn.startedAtMs,
    policyDigest: turn.policyDigest,
  };
}

export type Columns = Pick<LeafListing, "id" | "atMs" | "kind" | "principal" | "workspace">;

/** What the store must list a statement under. */
export function columnsOf(statement: Statement): Columns {
  const { id } = statement.predicate;
  if (statement.predicateType !== receiptType)
    return { id, atMs: statement.predicate.atMs, kind: statement.predicate.action, principal: null, workspace: null };
  const { startedAtMs, outcome, principal, workspace } = statement.predicate;
  return { id, atMs: startedAtMs, kind: outcome, principal, workspace };
}

/** A turn's model is the last that was called. An attempt that failed may have done so before the call. */
export function checkModel(statement: Statement, model: string | null): void {
  const attempts = statement.predicateType === receiptType ? attemptsOf(statement.predicate) : [];
  const called = attempts.findLastIndex(
    ({ result, redactions, threshold, kept }) =>
      (result === "answered" && (kept || threshold === undefined)) || redactions,
  );
  const fits =
    model === null ? called < 0 : attempts.some((attempt, at) => at >= called && plainName(attempt.model) === model);
  if (!fits) throw new ProofError("Its listed model differs from its statement.");
}

export function checkFields(listed: Record<string, unknown>, signed: Record<string, unknown>): void {
  for (const name in signed)
    if (listed[name] !== signed[name]) throw new ProofError(`Its listed ${name} differs from its statement.`);
}

export function passes(
  filter: Filter,
  { atMs, kind, workspace }: Columns,
  { user, model }: Pick<LeafListing, "user" | "model">,
): boolean {
  return (
    atMs >= (filter.fromMs ?? 0) &&
    atMs < (filter.toMs ?? Infinity) &&
    (filter.kind ?? kind) === kind &&
    (filter.workspace ?? workspace) === workspace &&
    (filter.user ?? user) === user &&
    (filter.model ?? model) === model
  );
}
