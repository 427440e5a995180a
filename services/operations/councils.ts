import { z } from "zod";
import { nameSchema } from "../../cells/council/definition.ts";
import { addSource, bindText } from "../../cells/session/binding.ts";
import type { BuiltIn } from "../../cells/session/built-in.ts";
import { openSourceIds, sourceIds } from "../../cells/session/sources.ts";
import { Fault } from "../../cells/turn/notice.ts";
import { listRuns, ownRun, runRequestSchema, showRun, startRun } from "../councils/runs.ts";
import type { Runner } from "../sessions/runner.ts";
import { operation } from "./operation.ts";

export const councilOperations = (runner: Runner): BuiltIn[] => [
  operation(
    ["councils_list", "read", "Lists the user's council runs, the newest first."],
    z.strictObject({ offset: z.int().min(0).max(1e6).default(0) }),
    async ({ turn }, { offset }) => ({
      json: await listRuns(runner, turn.caller.principal, { offset, limit: 20 }),
    }),
  ),
  operation(
    ["councils_show", "read", "Shows how far one of the user's council runs is, and its result."],
    z.strictObject({ id: z.string().regex(/^[\w-]{1,64}$/) }),
    async (run, { id }) => {
      const who = run.turn.caller.principal;
      const {
        withheld,
        task,
        result,
        error,
        members: _members,
        calls: _calls,
        ...listing
      } = await showRun(runner, who, id);
      if (withheld) return { json: { ...listing, withheld } };
      // Read after its words, so that the label and the sources cover them.
      const { state } = await ownRun(runner, who, id);
      for (const source of sourceIds(state.sources)) addSource(run, source);
      const { summary, dissent, warnings, confidence } = result ?? {};
      const said = {
        summary,
        confidence,
        warnings,
        dissent: dissent?.map(({ text }) => text),
        error: error?.message,
        task,
      };
      const from = { kind: "tool" as const, id: "cloister.councils_show", label: state.label as string };
      return { status: "success", text: bindText(run, from, JSON.stringify({ ...listing, ...said })), untrusted: true };
    },
  ),
  operation(
    ["councils_start", "write", "Starts a council, such as peer-review, on a task. It works on by itself."],
    z.strictObject({ council: nameSchema, task: z.string().trim().min(1).max(20_000) }),
    async ({ turn: { caller, label }, work, session: { state } }, given, id) => {
      if (work.seat) return { status: "capability_missing", text: "A council's member cannot start a council." };
      const { principal, key, agent } = caller;
      const request = runRequestSchema.parse({ ...given, id, label });
      const delegation = { sources: openSourceIds(state.sources), tainted: state.tainted };
      try {
        return { json: { id: await startRun(runner, { principal, key, agent }, request, delegation) } };
      } catch (error) {
        // It is the council's models that are not ready, and not this turn's.
        if (!(error instanceof Fault) || error.notice.code !== "model_unavailable") throw error;
        return { status: "execution_failure", text: error.message };
      }
    },
  ),
];
