import { hash } from "node:crypto";
import type { Proposal } from "../../cells/changes/change.ts";
import { attachedTo, proposalOf } from "../../cells/council/artifacts.ts";
import { finalText, outputsOf } from "../../cells/council/completion.ts";
import { byKey } from "../../cells/council/floor.ts";
import type { Proceedings } from "../../cells/council/proceedings.ts";
import { type Result, resultOf } from "../../cells/council/result.ts";
import type { Conclusion } from "../../cells/council/workflow.ts";
import { sourceIds } from "../../cells/session/sources.ts";
import type { ChangeParts } from "./reading.ts";
import { proposeChange } from "./writing.ts";

type Finding = Proposal["findings"][number];

const [maxFindings, maxReceipts] = [99, 199];

/** The same run and call give the same change. */
export async function keepCouncilChange(
  parts: ChangeParts,
  run: Proceedings,
  { key }: Conclusion["artifacts"][number],
  conclusion: Conclusion,
): Promise<string> {
  const { id: runId, principal, user, workspace, state } = run.session;
  const { artifacts } = resultOf(state.council, conclusion, run.calls);
  const { text, outputs } = artifacts.find((each) => each.key === key) as Result["artifacts"][number];
  const proposal: Proposal = {
    ...proposalOf(text, outputs),
    findings: findingsOn(key, run, conclusion).slice(0, maxFindings),
    evidence: [
      { kind: "note", text: `Run ${runId} of the council ${state.council.name}.` },
      ...state.council.receipts.slice(-maxReceipts).map((id) => ({ kind: "receipt" as const, text: id })),
    ],
  };
  const change = await proposeChange(
    parts,
    { id: principal, user, workspace, groups: state.council.groups },
    proposal,
    {
      id: hash("sha256", `${runId} ${key}`).slice(0, 29),
      via: "council",
      label: state.label as string,
      sources: sourceIds(state.sources),
      known: attachedTo(run.task),
    },
  );
  return change.id;
}

/** The run's warnings, and what members said who were shown this very patch. */
function findingsOn(key: string, { calls, session }: Proceedings, { dissent, warnings }: Conclusion): Finding[] {
  const { steps } = session.state.council.definition;
  const shown = [...calls.values()].filter(({ call }) => !call.flaw && call.saw.includes(key));
  const reviews = shown
    .sort((one, other) => byKey(one.call, other.call))
    .flatMap((message) => {
      const { key, step, member } = message.call;
      const { findings } = outputsOf(finalText(message), steps.find(({ id }) => id === step)?.outputs ?? {});
      const dissents = dissent.includes(key);
      return findings || dissents
        ? finding(dissents ? "warning" : "note", `${member}: ${findings ?? finalText(message)}`)
        : [];
    });
  return [...warnings.map((warning) => finding("warning", warning)), ...reviews];
}

function finding(severity: Finding["severity"], text: string): Finding {
  return { severity, text: text.slice(0, 4000) };
}
