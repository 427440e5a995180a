import { z } from "zod";
import { type Change, changeStatuses, proposalSchema } from "../../cells/changes/change.ts";
import { higher } from "../../cells/policy/labels.ts";
import { addSource, bindText } from "../../cells/session/binding.ts";
import type { BuiltIn } from "../../cells/session/built-in.ts";
import type { Run } from "../../cells/session/run.ts";
import { openSourceIds } from "../../cells/session/sources.ts";
import { type ChangeParts, changeFor, changesFor, listed, shown } from "../changes/reading.ts";
import { changeText } from "../changes/text.ts";
import { proposeChange, reviseChange } from "../changes/writing.ts";
import { operation } from "./operation.ts";

const listedAtOnce = 20;
const charsAtOnce = 12_000;

const changeId = z.string().min(1).max(200);

/** What the session makes of it is derived from the change's sources too. */
function bindChange(
  run: Run,
  tool: string,
  { label, sources }: Pick<Change, "label" | "sources">,
  text: string,
): string {
  for (const id of sources) addSource(run, id);
  return bindText(run, { kind: "tool", id: `cloister.${tool}`, label }, text);
}

/** None of them decides. */
export const changeOperations = (parts: ChangeParts): BuiltIn[] => [
  operation(
    ["changes", "read", "Lists the change reviews that the user proposed or may review."],
    z.strictObject({ status: z.enum(changeStatuses).optional(), after: changeId.regex(/^[\w.-]+$/).optional() }),
    async (run, query) => {
      const who = run.turn.caller.principal;
      const { changes, next } = await changesFor(parts, who, { ...query, limit: listedAtOnce });
      if (changes.length === 0) return { status: "success", text: "There is none." };
      const label = changes.reduce((most, each) => higher(run.turn.policy.labels, most, each.label), run.turn.label);
      const sources = changes.flatMap((change) => change.sources);
      const text = JSON.stringify({ changes: changes.map((change) => listed(parts, who, change)), next });
      return { status: "success", text: bindChange(run, "changes", { label, sources }, text), untrusted: true };
    },
  ),
  operation(
    ["change", "read", "Reads a change review: its findings, decisions and patch."],
    z.strictObject({ id: changeId, from: z.int().min(0).default(0).describe("The first character.") }),
    async (run, { id, from }) => {
      const who = run.turn.caller.principal;
      const change = await changeFor(parts, who, id);
      const seen = await shown(parts, who, change);
      const labels = seen.decisions.flatMap(({ comment, label }) => (comment ? label : []));
      const label = labels.reduce((most, each) => higher(run.turn.policy.labels, most, each), change.label);
      // Bound as a whole, so that no cut hides a value or an instruction from the guards.
      const text = bindChange(run, "change", { ...change, label }, changeText(seen));
      const next = from + charsAtOnce;
      const more = next < text.length ? `\n\nIt goes on from character ${next} of ${text.length}.` : "";
      return { status: more ? "partial" : "success", text: text.slice(from, next) + more, untrusted: true };
    },
  ),
  operation(
    [
      "propose_change",
      "write",
      "Proposes a change to files, as a unified diff or whole files. People review it; nothing is applied.",
    ],
    proposalSchema.extend({ revises: changeId.optional().describe("The id of the user's change that this revises.") }),
    async ({ turn, session }, { revises, ...proposal }, id) => {
      const who = turn.caller.principal;
      const origin = {
        id,
        via: "assistant" as const,
        label: turn.label,
        sources: openSourceIds(session.state.sources),
      };
      const change = await (revises
        ? reviseChange(parts, who, revises, proposal, origin)
        : proposeChange(parts, who, proposal, origin));
      return { json: { id: change.id, revision: change.revisions, hash: change.hash } };
    },
  ),
];
