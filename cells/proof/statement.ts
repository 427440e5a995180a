import { z } from "zod";
import { checkAgreement } from "./agreement.ts";
import type { OpenLog } from "./open-log.ts";
import type { OpenPolicy } from "./policy-proof.ts";
import { ProofError, read, readJson } from "./proof-error.ts";
import { type Action, actionSchema, type Receipt, receiptSchema } from "./receipt.ts";
import { replayDecisions } from "./replay.ts";
import { receiptType } from "./type-names.ts";

export type Statement = Receipt | Action;

export const statementSchema = z.discriminatedUnion("predicateType", [receiptSchema, actionSchema]);

export function readStatement(text: string): Statement {
  return read(statementSchema, readJson(text, "statement"), "statement");
}

/**
 * All that can be checked of a leaf by itself, once it is known to be in the log. `policies` are by their roots.
 * A caller with many leaves may pass a quicker `parse`.
 */
export function checkStatement(
  text: string,
  log: OpenLog,
  policies: ReadonlyMap<string, OpenPolicy>,
  parse = readStatement,
): Statement {
  const statement = parse(text);
  if (statement.predicate.cell !== log.cell) throw new ProofError("The statement names another cell than the log.");
  if (statement.predicateType === receiptType) {
    replayDecisions(statement.predicate);
    checkAgreement(statement.predicate, log, policies);
  }
  return statement;
}
