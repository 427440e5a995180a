import { getSystemErrorMap } from "node:util";
import type { z } from "zod";
import { clears } from "../../../cells/policy/labels.ts";
import { type BuiltIn, builtIn, type Outcome } from "../../../cells/session/built-in.ts";
import { type Run, workspaceOf } from "../../../cells/session/run.ts";
import type { Effect } from "../../../cells/tools/grant.ts";
import { labelOfText } from "../../../cells/workspace/masking.ts";
import { Refusal } from "./confinement.ts";

/** The tool `device.NAME`. What the system refuses is the model's to hear, without the host's paths. */
export function deviceTool<Schema extends z.ZodObject>(
  [name, effect, description]: [string, Effect, string],
  schema: Schema,
  handle: (run: Run, given: z.output<Schema>) => Promise<Outcome>,
): BuiltIn {
  const tool = builtIn([`device.${name}`, effect, description], schema, async (run, given) => {
    try {
      return await handle(run, given);
    } catch (error) {
      const [, reason] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
      if (!reason && !(error instanceof Refusal)) throw error;
      return { status: "execution_failure", text: reason ? `It failed: ${reason}.` : (error as Refusal).message };
    }
  });
  return { ...tool, touchesWorld: true };
}

export function labelOf(run: Run, text: string, atLeast: string): string {
  return labelOfText(run.turn.cell, workspaceOf(run), text, atLeast);
}

/** What a turn has read must not end up somewhere with a lower label. */
export function requireClearedFor({ turn }: Run, { name, label }: { name: string; label: string }): void {
  if (!clears(turn.policy.labels, label, turn.label))
    throw new Refusal(`The turn is labelled ${turn.label}, and ${name} takes nothing above ${label}.`);
}
