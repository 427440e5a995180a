import type { RunListing, RunView } from "../../../cells/council/view.ts";
import { print, say } from "../output.ts";
import { table } from "../table.ts";

/** Marks a model's words, so that none can pass for the command's own. */
export const quoted = (text: string): string => text.replace(/^/gm, "  | ");

export function membersTable(members: RunView["members"]): string {
  const rows = members.map(({ name, model, host, route, standby, absent }) => [
    name,
    model,
    host ?? "-",
    route,
    absent ?? (standby ? "standby" : ""),
  ]);
  return table([["MEMBER", "MODEL", "HOST", "ROUTE", "NOTE"], ...rows]);
}

export function runsTable(runs: RunListing[]): string {
  const rows = runs.map((run) => [
    run.id,
    run.council,
    run.status,
    ...[run.finishedCalls, run.runningCalls, run.queuedCalls].map(String),
    `${new Date(run.createdAtMs).toISOString().slice(0, 19)}Z`,
  ]);
  return table([["ID", "COUNCIL", "STATUS", "FINISHED", "RUNNING", "QUEUED", "STARTED"], ...rows]);
}

/** The result goes to standard output, and remarks on it to standard error. */
export function report({ id, status, members, result, error, withheld, receipt }: RunView): void {
  if (result) {
    print(result.summary);
    for (const { kind, id: change, member, key, text } of result.artifacts)
      if (change) print(`\n${member} proposed a change. Review it with: cloister change show ${change}`);
      else if (kind === "draft" || result.answers.every((answer) => answer.key !== key))
        print(`\nA ${kind} by ${member}:\n${quoted(text)}`);
    for (const { member, step, text } of result.dissent)
      print(`\nDissent from ${member}, in ${step}:\n${quoted(text)}`);
    const sources = new Set(result.citations.flatMap((part) => (part.type === "citation" ? part.document : [])));
    if (sources.size > 0) print(`\nSources: ${[...sources].join(", ")}`);
    for (const warning of result.warnings) say(`Warning: ${warning}`);
  }
  for (const { name, absent } of members)
    if (absent && !result?.warnings.some((warning) => warning.includes(absent))) say(`${name} took no part: ${absent}`);
  if (withheld) say("Its words are withheld, since you may no longer read something that it drew on.");
  if (error) say(`${error.message} (${error.code})\n${error.recovery}`);
  say(`[${[`run ${id}`, status, result?.confidence, receipt && `receipt ${receipt}`].filter(Boolean).join(", ")}]`);
}
