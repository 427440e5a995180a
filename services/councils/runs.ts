// What the API and the assistant's tools can do with council runs, as the asker.
import { hash } from "node:crypto";
import { z } from "zod";
import { type Convened, convene, requireReady } from "../../cells/council/convene.ts";
import { nameSchema } from "../../cells/council/definition.ts";
import { type CouncilSession, isCouncil } from "../../cells/council/state.ts";
import { listingOf, type RunListing, type RunView, viewOf } from "../../cells/council/view.ts";
import { clears } from "../../cells/policy/labels.ts";
import type { SessionPart } from "../../cells/session/parts.ts";
import { admit } from "../../cells/turn/guards.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { recordFailure } from "../../cells/turn/record.ts";
import { beginTurn, type Caller, type Principal, type Turn } from "../../cells/turn/turn.ts";
import { accessOf } from "../sessions/access.ts";
import type { Runner } from "../sessions/runner.ts";
import { maxDefinitionChars, workflowNamed, workflowOf } from "./workflows.ts";

const maxChars = 400_000;

export const runRequestSchema = z
  .strictObject({
    id: z.string().min(1).max(128).optional().describe("The client's own. Sending it again returns the same run."),
    council: nameSchema.optional().describe("A stored or shipped workflow."),
    version: z.int().min(1).optional().describe("Default: the latest."),
    yaml: z
      .string()
      .max(maxDefinitionChars)
      .optional()
      .describe("A workflow for this run alone, in place of `council`."),
    task: z.string().trim().min(1).max(maxChars),
    files: z
      .array(z.strictObject({ name: z.string().min(1).max(255), text: z.string() }))
      .max(64)
      .default([])
      .describe("Shown to every member."),
    briefs: z
      .record(nameSchema, z.string().max(8000))
      .refine((all) => Object.keys(all).length <= 64, "must have at most 64 entries")
      .default({})
      .describe("For each role, its `{{brief}}`."),
    label: z.string().max(64).optional().describe("Raises the run's label."),
  })
  .refine(({ council, yaml }) => (council === undefined) !== (yaml === undefined), "give either `council` or `yaml`")
  .refine(
    ({ task, files }) => files.reduce((sum, { text }) => sum + text.length, task.length) <= maxChars,
    `the task and its files may hold ${maxChars} characters`,
  );

export type RunRequest = z.output<typeof runRequestSchema>;

export type Asker = Pick<Caller, "principal" | "key" | "agent" | "declaredLabel">;

/** A refusal has a receipt, as any turn's has. */
async function convened<Result>(
  { parts }: Runner,
  asker: Asker,
  id: string,
  request: RunRequest,
  use: (convened: Convened) => Promise<Result>,
): Promise<Result> {
  const { council, version, yaml, task, files, briefs, label } = request;
  const turn: Turn = beginTurn(parts.cell, { ...asker, via: "council", signal: new AbortController().signal });
  try {
    await admit(turn);
    turn.caller.declaredLabel = label;
    const who = asker.principal;
    const workflow = await (yaml === undefined
      ? workflowNamed(parts, who, council as string, version)
      : workflowOf(parts, who, { name: "inline", version: null, yaml }));
    const given: SessionPart[] = [
      ...files.map((file) => ({ type: "file" as const, ...file })),
      { type: "text", text: task },
    ];
    return await use(convene(turn, { id, workflow, parts: given, briefs }));
  } catch (error) {
    throw new Fault(await recordFailure(turn, error));
  }
}

export function preflightRun(runner: Runner, asker: Asker, request: RunRequest): Promise<Convened> {
  return convened(runner, asker, "preflight", request, async (checked) => checked);
}

/** What the session had read, whose model wrote the task. */
export type Delegation = { sources: string[]; tainted: boolean };

/** Returns the run's id. */
export function startRun(runner: Runner, asker: Asker, request: RunRequest, from?: Delegation): Promise<string> {
  const { cell, store } = runner.parts;
  const id =
    request.id === undefined ? cell.newId() : hash("sha256", `${asker.principal.id} ${request.id}`).slice(0, 29);
  return runner.mailboxes.post(id, async () => {
    const earlier = request.id === undefined ? undefined : await store.findSession(id);
    if (earlier?.length) return id;
    if (earlier) await store.deleteSession(id);
    return convened(runner, asker, id, request, async (checked) => {
      requireReady(checked);
      const { state } = checked.session;
      if (from)
        [state.council.delegated, state.tainted, state.sources] = [
          true,
          from.tainted,
          from.sources.map((id) => ({ id, from: 0 })),
        ];
      await runner.councils.start(checked);
      return id;
    });
  });
}

export async function ownRun({ parts: { store } }: Runner, who: Principal, id: string): Promise<CouncilSession> {
  const session = await store.findSession(id);
  if (isCouncil(session) && session.principal === who.id) return session;
  throw new Fault(
    notice("not_found", "This user has no council run of that id.", { recovery: "GET /v1/council-runs lists them." }),
  );
}

/** A call is saved with its sources, so the session that is read first covers the messages that it counts. */
export async function showRun(runner: Runner, who: Principal, id: string): Promise<RunView> {
  const session = await ownRun(runner, who, id);
  const { unreadable, labels, clearance } = await accessOf(runner.parts, who, session);
  const messages = await runner.parts.store.readMessages({ session: id, from: 0, to: session.length });
  return viewOf(session, messages, unreadable.size > 0 || !clears(labels, clearance, session.state.label as string));
}

export async function listRuns(
  { parts: { store } }: Runner,
  who: Principal,
  page: { offset: number; limit: number },
): Promise<RunListing[]> {
  return (await store.listCouncilRuns({ principal: who.id, ...page })).map(listingOf);
}

export function cancelRun(runner: Runner, id: string): Promise<void> {
  return runner.mailboxes.post(id, () => runner.councils.cancel(id));
}
