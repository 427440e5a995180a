import { writeFile } from "node:fs/promises";
import { basename, relative, sep } from "node:path";
import type { z } from "zod";
import { nameSchema } from "../../../cells/council/definition.ts";
import type { preflightSchema } from "../../../cells/council/preflight.ts";
import type { RunListing, RunView } from "../../../cells/council/view.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import type { Caller } from "../chat/over-http.ts";
import { countOf } from "../numbers.ts";
import { jsonLine, print, printJson, say } from "../output.ts";
import { callJson, withCaller } from "../reach.ts";
import { stopSignals } from "../stop-signals.ts";
import { table } from "../table.ts";
import { putToPerson } from "./checkpoint.ts";
import { inFile, readDefinition } from "./definitions.ts";
import { follow, isBusy, type Options, runPath } from "./follow.ts";
import { progress, stepOf } from "./progress.ts";
import { membersTable, report, runsTable } from "./report.ts";

type Showing = Options & { bundle?: string };

type Running = Showing & { file?: string[]; label?: string; preflight?: true; detach?: true };

const [maxTextMb, maxListed, pageSize] = [2, 1000, 200];

const readText = async (path: string): Promise<string> => (await readTextFile(path, maxTextMb)).replace(/\r\n/g, "\n");

/** A patch names a file by its path from the current folder. */
function nameOf(path: string): string {
  const steps = relative(".", path).split(sep);
  return steps[0] === ".." ? basename(path) : steps.join("/");
}

async function requestOf(council: string, words: string, { file = [], label, preflight }: Running): Promise<object> {
  const workflow = nameSchema.safeParse(council).success ? { council } : { yaml: await readDefinition(council) };
  const files = await Promise.all(
    file.map(async (path) => ({ name: nameOf(path), text: await readTextFile(path, maxTextMb) })),
  );
  const piped = words === "-" || (!words && !process.stdin.isTTY);
  const task = (piped ? await readText("-") : words).trim() || (preflight && "Preflight");
  if (!task) throw new UsageError("There is no task. Give one before --file, or pipe one in.");
  return { ...workflow, task, files, label };
}

export async function run(council: string, words: string, options: Running): Promise<void> {
  const request = await requestOf(council, words, options);
  await withCaller(options, async (call, embedded) => {
    const post = <Result>(path: string): Promise<Result> =>
      callJson<Result>(call, "POST", path, request).catch(inFile("inline", council));
    if (options.preflight) return printPreflight(await post("/council-runs/preflight"), options);
    if (options.detach && embedded) throw new UsageError("--detach needs a serving cell. Start `cloister serve`.");
    const { stop } = stopSignals();
    const started = await post<RunView>("/council-runs");
    if (options.detach) return options.json ? printJson(started) : print(started.id);
    const ended = (await attend(call, started.id, stop)) ?? (await cancelled(call, started.id));
    if (ended.status !== "completed") process.exitCode = 1;
    await conclude(call, ended, options);
  });
}

function printPreflight(found: z.output<typeof preflightSchema>, { json }: Options): void {
  if (!found.ready) process.exitCode = 1;
  if (json) printJson(found);
  else print(`${membersTable(found.members)}\n\n${found.ready ? "Ready." : found.problems.join("\n")}`);
}

/** Follows a run through its checkpoints. It returns nothing after Ctrl-C. */
async function attend(call: Caller, id: string, stop: AbortSignal): Promise<RunView | undefined> {
  for (;;) {
    const run = await follow(call, id, stop, progress());
    if (run?.status !== "waiting" || run.withheld) return run;
    const outcome = await putToPerson(call, run, stop);
    if (outcome !== "answered") return outcome === "left" ? run : undefined;
  }
}

const cancelled = (call: Caller, id: string): Promise<RunView> => callJson(call, "POST", `${runPath(id)}/cancel`);

async function conclude(call: Caller, run: RunView, { json, bundle }: Showing): Promise<void> {
  if (json) printJson(run);
  else report(run);
  if (!bundle) return;
  if (!run.receipt) throw new Error("The run has no bundle until it has ended.");
  await writeFile(bundle, jsonLine(await callJson(call, "GET", `/receipts/${encodeURIComponent(run.receipt)}`)));
}

export function show(id: string, options: Showing & { follow?: true }): Promise<void> {
  return withCaller(options, async (call) => {
    const followed = options.follow && (await attend(call, id, stopSignals().stop));
    const run = followed ?? (await callJson<RunView>(call, "GET", runPath(id)));
    if (options.follow && run.status !== "completed") process.exitCode = 1;
    if (!options.follow && !options.json) {
      const rows = run.calls.map((each) => [stepOf(each), each.member, each.lane, each.status, each.problem ?? ""]);
      print(`${table([["STEP", "MEMBER", "LANE", "STATUS", "PROBLEM"], ...rows])}\n`);
      if (run.decision) say(`It waits for the decision ${run.decision}. Add --follow to see it.`);
    }
    await conclude(call, run, options);
  });
}

export function cancel(id: string, options: Options): Promise<void> {
  return withCaller(options, async (call) => {
    const run = await cancelled(call, id);
    if (options.json) printJson(run);
    else print(run.status === "cancelled" ? `${id} is cancelled.` : `${id} had ended already: ${run.status}.`);
  });
}

export function list(options: Options & { limit: string }): Promise<void> {
  const limit = countOf("--limit", options.limit) as number;
  if (limit > maxListed) throw new UsageError(`--limit may be at most ${maxListed}.`);
  return withCaller(options, async (call) => {
    const latest = new Map<string, RunListing>();
    for (let [offset, more] = [0, true]; more && offset < maxListed; offset += pageSize) {
      const path = `/council-runs?limit=${pageSize}&offset=${offset}`;
      const page = await callJson<{ runs: RunListing[]; more: boolean }>(call, "GET", path);
      for (const run of page.runs) latest.set(run.id, run);
      more = page.more;
    }
    const rank = (run: RunListing): number => (isBusy(run) ? 0 : run.status === "waiting" ? 1 : 2);
    const runs = [...latest.values()].sort((one, other) => rank(one) - rank(other)).slice(0, limit);
    if (options.json) printJson({ runs });
    else if (runs.length === 0) say("You have no council runs.");
    else print(runsTable(runs));
  });
}
