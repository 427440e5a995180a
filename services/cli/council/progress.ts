import type { RunView } from "../../../cells/council/view.ts";
import { say } from "../output.ts";
import { printable } from "../printable.ts";
import { table } from "../table.ts";

type Call = RunView["calls"][number];

const marks = { queued: "·", running: "▶", waiting: "?", valid: "✓", invalid: "✗" };

export const stepOf = ({ step, round }: Call): string => (round > 1 ? `${step} (round ${round})` : step);

/** Shows a run as it changes, on standard error. */
export function progress(): (run: RunView) => void {
  return process.stderr.isTTY && process.env.TERM !== "dumb" ? lanes() : lines();
}

function lines(): (run: RunView) => void {
  const told = new Map<string, string>();
  return ({ calls }) => {
    for (const call of calls) {
      const { key, status, member, lane, problem } = call;
      if (status !== "queued" && told.get(key) !== status)
        say(`${stepOf(call)}: ${member} on ${lane} is ${status}. ${problem ?? ""}`.replace(/\s+/g, " ").trim());
      told.set(key, status);
    }
  };
}

function lanes(): (run: RunView) => void {
  const { stderr } = process;
  let drawn = 0;
  return ({ council, status, calls, finishedCalls }) => {
    const step = calls.length > 0 ? stepOf(calls.at(-1) as Call) : "";
    const rows = [...new Set(calls.map(({ lane }) => lane))].map((lane) => {
      const own = calls.filter((call) => call.lane === lane && stepOf(call) === step);
      return [`  ${lane}`, own.map((call) => `${marks[call.status]} ${call.member}`).join("  ")];
    });
    // A line that wrapped or scrolled away could not be drawn over.
    const frame = printable(`${council}: ${status}, ${finishedCalls} finished${step && `, at ${step}`}\n${table(rows)}`)
      .split("\n")
      .slice(0, (stderr.rows || 24) - 1)
      .map((line) => line.slice(0, (stderr.columns || 80) - 1));
    stderr.moveCursor(0, -drawn);
    stderr.clearScreenDown();
    stderr.write(`${frame.join("\n")}\n`);
    drawn = frame.length;
  };
}
