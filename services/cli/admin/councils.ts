import { countOf } from "../numbers.ts";
import { print, say } from "../output.ts";
import { type Target, withAdmin } from "./connect.ts";
import { printMessage, printTable, timeOf } from "./print.ts";

type Query = { workspace?: string; unfinished?: true; limit?: string; offset?: string };

export async function list(options: Target & Query): Promise<void> {
  const { cell = "", workspace = "", unfinished = false } = options;
  const limit = countOf("--limit", options.limit) ?? 0;
  const offset = options.offset === "0" ? 0 : (countOf("--offset", options.offset) ?? 0);
  const query = { cell, workspace, unfinished, limit, offset };
  const answer = await withAdmin(options, (admin) => admin.call("listCouncilRuns", query));
  if (options.json) return printMessage(answer);
  printTable(answer.runs, {
    ID: ({ id }) => id,
    WORKSPACE: (run) => run.workspace,
    USER: ({ user }) => user,
    COUNCIL: ({ council }) => council,
    STATUS: ({ status }) => status,
    FINISHED: ({ finishedCalls }) => finishedCalls,
    RUNNING: ({ runningCalls }) => runningCalls,
    QUEUED: ({ queuedCalls }) => queuedCalls,
    STARTED: ({ createdAtMs }) => timeOf(createdAtMs),
  });
  if (answer.more) say(`There are more. Go on with --offset ${offset + answer.runs.length}.`);
}

export async function cancel(id: string, options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("cancelCouncilRun", { cell: options.cell ?? "", id }));
  if (options.json) printMessage(answer);
  else print(`${id} is ${answer.run?.status}.`);
}
