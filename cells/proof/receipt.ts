import { z } from "zod";
import { planSchema, routeFactsSchema, routeSchema, standingSchema } from "../policy/facts.ts";
import { uplinkFactsSchema } from "../policy/uplink.ts";
import { gateFactsSchema, rulingSchema } from "../tools/gate.ts";
import { actionType, receiptType, statementType } from "./type-names.ts";

const count = z.int().nonnegative();
const usage = z.object({ inputTokens: count, cachedTokens: count, outputTokens: count });
const subject = z.array(z.object({ name: z.string(), digest: z.object({ sha256: z.string() }) })).min(1);

const attempt = z.object({
  model: z.string(),
  route: routeSchema,
  /** Of the signed bundle; null for a model that the cell does not hold itself. */
  modelDigest: z.string().nullable(),
  /** `started` stays if the turn was cut off; a failure is its notice's code. */
  result: z.string(),
  /** On a relay, how many distinct values of each kind were aliased. */
  redactions: z.record(z.string(), count.optional()).optional(),
  /** How many values the output intercept masked, where it ran. */
  masked: count.optional(),
  /** The model's own in its answer, from 0 to 1, where it was asked. */
  confidence: z.number().min(0).max(1).optional(),
  /** In a cascade: the confidence that would have let the answer stand. */
  threshold: z.number().min(0).max(1).optional(),
  /** In a cascade: the one answer that was shown. */
  kept: z.literal(true).optional(),
});

const decision = z.discriminatedUnion("kind", [
  /** Taken before the body is read, and recorded only when it refuses. */
  z.object({ kind: z.literal("admission"), facts: standingSchema, plan: planSchema }),
  z.object({ kind: z.literal("route"), facts: routeFactsSchema, plan: planSchema, attempts: z.array(attempt) }),
  z.object({
    kind: z.literal("gate"),
    facts: gateFactsSchema,
    ruling: rulingSchema,
    /** Null if it did not run, and `started` if the turn was cut off while it did. */
    result: z.string().nullable(),
    redactions: attempt.shape.redactions,
  }),
]);

/** How many decisions had been taken before it. Absent: none. */
const after = count.optional();

const labelSource = z.object({
  source: z.enum(["floor", "declared", "marking", "value", "session", "document", "note", "knowledge", "tool", "peer"]),
  label: z.string(),
  after,
});

const taint = z.object({
  source: z.enum(["prompt", "history", "attachment", "document", "note", "knowledge", "tool", "peer"]),
  after,
});

/** A document's or note's id says nothing of its name. */
const bound = z.object({
  kind: z.enum(["document", "note", "knowledge", "tool", "peer"]),
  id: z.string(),
  label: z.string(),
  after,
});

export const receiptSchema = z.object({
  _type: z.literal(statementType),
  /** Salted digests of the input and, if there was any, the output. */
  subject,
  predicateType: z.literal(receiptType),
  predicate: z.object({
    id: z.string(),
    cell: z.string(),
    rules: z.int(),
    policyDigest: z.string(),
    /** The Merkle root over that policy's parts. */
    policyRoot: z.string().optional(),
    /** Where the policy changed during the turn: the decisions before `until` followed `root`. */
    earlierPolicies: z.array(z.object({ root: z.string(), until: count })).optional(),
    organization: z.string().nullable(),
    workspace: z.string(),
    principal: z.string(),
    key: z.string().nullable(),
    via: z.string(),
    /** The cell that the caller sent the turn to, where that was another. */
    forwardedBy: z.string().optional(),
    startedAtMs: count,
    /** Null after a crash. */
    endedAtMs: count.nullable(),
    labelSources: z.array(labelSource),
    /** `previous` is the leaf hash of the session's receipt before this one, in hex. `message` is the question's place. */
    session: z
      .object({
        id: z.string(),
        previous: z.string().nullable(),
        previousId: z.string().optional(),
        message: count.optional(),
      })
      .optional(),
    /** A device's relay to its fabric. `receipt` is the fabric's own, once it has answered. */
    uplink: z.object({ facts: uplinkFactsSchema, sent: z.boolean(), receipt: z.string().optional() }).optional(),
    /** What a home cell did with a device's partial answer. */
    conducted: z.string().optional(),
    /** A council's run. The receipt that closes it names those of its `members`. */
    council: z.object({ id: z.string(), members: z.array(z.string()).optional() }).optional(),
    bound: z.array(bound).optional(),
    taints: z.array(taint).optional(),
    /** Spans that the content guard withheld. */
    withheld: count.optional(),
    decisions: z.array(decision),
    outcome: z.enum(["completed", "waiting", "refused", "failed", "aborted", "crashed"]),
    notice: z.string().nullable(),
    usage,
    /** Millionths of the currency of the prices. */
    costMicros: count,
  }),
});

/** A change that an operator made. It is a leaf of the same log. */
export const actionSchema = z.object({
  _type: z.literal(statementType),
  subject,
  predicateType: z.literal(actionType),
  predicate: z.object({
    id: z.string(),
    cell: z.string(),
    atMs: count,
    action: z.enum([
      "key.create",
      "key.revoke",
      "policy.load",
      "policy.apply",
      "revocations.load",
      "revocations.apply",
      "change.approve",
      "change.release",
      "change.reject",
      "cell.drain",
      "cell.resume",
      "model.load",
      "model.unload",
      "store.migrate",
      "tool.accept",
      "council.define",
      "council.cancel",
      "log.rotate",
      "log.restore",
      "knowledge.approve",
      "knowledge.reject",
      "knowledge.retire",
      "knowledge.delete",
      "instructions.set",
      "instructions.reset",
      "user.erase",
      "workspace.leave",
      "workspace.arrive",
      "workspace.stay",
      "workspace.abandon",
      "workspace.drop",
      "witness.alarm",
      "witness.reset",
    ]),
    /** The id of the operator's key, where the change came through the admin API. */
    by: z.string().optional(),
  }),
});

export type Receipt = z.output<typeof receiptSchema>;
export type Action = z.output<typeof actionSchema>;
export type Decision = z.output<typeof decision>;
export type Attempt = z.output<typeof attempt>;
export type LabelSource = z.output<typeof labelSource>;
export type Outcome = Receipt["predicate"]["outcome"];
export type Taint = z.output<typeof taint>;
export type Bound = z.output<typeof bound>;
