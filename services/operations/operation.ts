import { hash } from "node:crypto";
import type { z } from "zod";
import { type BuiltIn, builtIn, type Outcome } from "../../cells/session/built-in.ts";
import { Fenced, type Run } from "../../cells/session/run.ts";
import type { Effect } from "../../cells/tools/grant.ts";
import { Fault } from "../../cells/turn/notice.ts";

/** What the API would answer with a 4xx is the model's to hear. Anything else ends the turn. */
const told = new Set(["invalid_request", "not_found", "forbidden", "model_not_found", "too_large", "stale_delta"]);

/**
 * The tool `cloister.NAME`. `id` is the same each time that this call is made, so whatever is stored under it is stored
 * once, also when a crash came before the session's commit. An object is given to the model as JSON: it must hold no
 * content, which goes through `bindText`.
 */
export function operation<Schema extends z.ZodObject>(
  [name, effect, description]: [string, Effect, string],
  schema: Schema,
  handle: (run: Run, given: z.output<Schema>, id: string) => Promise<Outcome | { json: unknown }>,
): BuiltIn {
  return builtIn([`cloister.${name}`, effect, description], schema, async (run, given, _, callId) => {
    const id = hash("sha256", JSON.stringify([run.session.id, run.answer.id, run.work.iterations, callId])).slice(
      0,
      29,
    );
    try {
      const outcome = await handle(run, given, id);
      return "json" in outcome ? { status: "success", text: JSON.stringify(outcome.json) } : outcome;
    } catch (error) {
      if (!(error instanceof Fault) || error instanceof Fenced || !told.has(error.notice.code)) throw error;
      return { status: "execution_failure", text: error.notice.message };
    }
  });
}
