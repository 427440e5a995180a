import { z } from "zod";
import { type CouncilSession, isCouncil } from "../../../cells/council/state.ts";
import { listingOf } from "../../../cells/council/view.ts";
import { cancelRun } from "../../councils/runs.ts";
import { validate } from "../../gateway/json-body.ts";
import { type Answer, type Call, limitField, nameField, type Request, refusal } from "../method.ts";

const querySchema = z.object({
  workspace: nameField,
  unfinished: z.boolean(),
  limit: limitField,
  offset: z.int().max(1e7),
});

function listed(session: CouncilSession): NonNullable<Answer<"cancelCouncilRun">["run"]> {
  const { version, createdAtMs, updatedAtMs, ...listing } = listingOf(session);
  const times = { createdAtMs: BigInt(createdAtMs), updatedAtMs: BigInt(updatedAtMs) };
  return { ...listing, ...times, version: version ?? 0, workspace: session.workspace, user: session.user };
}

export async function listCouncilRuns(
  request: Request<"listCouncilRuns">,
  call: Call,
): Promise<Answer<"listCouncilRuns">> {
  const { limit, ...query } = validate(querySchema, request);
  const runs = await call.store.listCouncilRuns({ ...query, limit: limit + 1 });
  return { runs: runs.slice(0, limit).map(listed), more: runs.length > limit };
}

export async function cancelCouncilRun(
  request: Request<"cancelCouncilRun">,
  { store, sessions, cell, by }: Call,
): Promise<Answer<"cancelCouncilRun">> {
  const { id } = validate(z.object({ id: z.string().regex(/^[\w-]{1,128}$/, "must be a run's id") }), request);
  async function find(): Promise<CouncilSession> {
    const session = await store.findSession(id);
    if (isCouncil(session)) return session;
    throw refusal(
      "not_found",
      `${cell.id} has no council run of that id.`,
      "`cloister admin council list` lists them.",
    );
  }
  if ((await find()).status !== "idle") {
    await store.recordAction({ action: "council.cancel", name: id, by });
    await cancelRun(sessions, id);
  }
  return { run: listed(await find()) };
}
