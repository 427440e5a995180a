import { z } from "zod";
import { read, readJson } from "../proof/proof-error.ts";
import { utc } from "../proof/story.ts";
import type { Entry, JournalHead } from "./chain.ts";
import type { OpenJournal } from "./verify.ts";

const shownCharacters = 160;

const wordsSchema = z.object({
  user: z.string(),
  workspace: z.string(),
  relayed: z.boolean(),
  says: z.looseObject({}),
});

export function storyOf({ head, entries, certificate }: OpenJournal, synced: JournalHead | undefined): string[] {
  const whose = certificate?.device ? `, which the root certifies as a device of ${certificate.device.user}` : "";
  return [
    `This is the journal of ${head.cell}${whose}. It had ${head.size} steps at ${utc.format(head.atMs)} UTC.`,
    synced
      ? `Its first ${synced.size} steps are those that were synced.`
      : "Without --head, nothing shows that its keeper has not shortened or rewritten it.",
    ...entries.map((entry) => `${entry.seq + 1}. ${utc.format(entry.atMs)} ${entry.kind}: ${gistOf(entry)}`),
  ];
}

/** On one line, so that no text can pass for a step of its own. */
function gistOf({ kind, words }: Entry): string {
  if (words === undefined) return "(no words: erased or left out)";
  const { user, workspace, relayed, says } = read(wordsSchema, readJson(words, "step"), "step");
  const gists: Record<string, unknown[]> = {
    question: [`${user} in ${workspace}${relayed ? ", relayed" : ""}:`, says.text],
    tool_call: [says.name, says.arguments],
    verdict: [says.verdict, `(${says.reason})`],
    tool_result: [`${says.status}:`, says.text],
    approval: ["waits for a person, as decision", says.decision],
    decision: [says.decision, "was", says.status],
    outcome: [says.status, says.model && `by ${says.model}`],
  };
  const fields = Object.hasOwn(gists, kind)
    ? (gists[kind] as unknown[])
    : [says.text ?? says.message ?? JSON.stringify(says)];
  const gist = fields.filter(Boolean).join(" ").replace(/\s+/g, " ");
  return gist.length > shownCharacters ? `${gist.slice(0, shownCharacters)}…` : gist;
}
