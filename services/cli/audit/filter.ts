import { actionSchema, receiptSchema } from "../../../cells/proof/receipt.ts";
import type { Filter } from "../../audit/event.ts";
import { UsageError } from "../../config/usage-error.ts";
import type { CellOption } from "../home.ts";
import { momentOf } from "../leaf-words.ts";

export type FilterOptions = CellOption & {
  [Name in "from" | "to" | "workspace" | "user" | "model" | "outcome"]?: string;
};

const kinds: string[] = [
  ...receiptSchema.shape.predicate.shape.outcome.options,
  ...actionSchema.shape.predicate.shape.action.options,
];

export function filterOf({ from, to, workspace, user, model, outcome }: FilterOptions): Filter {
  if (outcome !== undefined && !kinds.includes(outcome))
    throw new UsageError(`--outcome takes one of ${kinds.join(", ")}.`);
  const fromMs = from === undefined ? undefined : Number(momentOf("--from", from, 0));
  const toMs = to === undefined ? undefined : Number(momentOf("--to", to, 86_400_000));
  if ((fromMs ?? -Infinity) >= (toMs ?? Infinity)) throw new UsageError("--from must be before --to.");
  return { fromMs, toMs, workspace, user, model, kind: outcome };
}
