import { z } from "zod";
import { preflightSchema, seatSchema } from "../../../cells/council/preflight.ts";
import { runListingSchema, runSchema } from "../../../cells/council/view.ts";
import { noticeOf } from "../../../cells/turn/notice.ts";
import {
  type Asker,
  cancelRun,
  listRuns,
  ownRun,
  preflightRun,
  runRequestSchema,
  showRun,
  startRun,
} from "../../councils/runs.ts";
import { watchRun } from "../../councils/watch.ts";
import { errorBody } from "../notices.ts";
import { HttpOutlet } from "../outlet.ts";
import { type Request, route } from "./route.ts";

function askerOf({ holder: { principal, key, agent }, reply }: Pick<Request<object>, "holder" | "reply">): Asker {
  return {
    principal,
    key,
    agent: agent ?? undefined,
    declaredLabel: reply.request.headers["x-cloister-label"] as string | undefined,
  };
}

export const councilRunRoutes = [
  route(
    {
      method: "post",
      path: "/v1/council-runs",
      id: "startCouncilRun",
      summary: "Starts a run, which goes on by itself",
      body: runRequestSchema,
      response: runSchema,
    },
    "assist",
    async (request) =>
      showRun(request.sessions, request.who, await startRun(request.sessions, askerOf(request), request.body)),
  ),
  route(
    {
      method: "post",
      path: "/v1/council-runs/preflight",
      id: "preflightCouncilRun",
      summary: "Who would take part, and all that is not ready",
      body: runRequestSchema,
      response: preflightSchema,
    },
    "assist",
    async (request) => {
      const { seats, problems } = await preflightRun(request.sessions, askerOf(request), request.body);
      return { ready: problems.length === 0, problems, members: seats.map((seat) => seatSchema.parse(seat)) };
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/council-runs",
      id: "listCouncilRuns",
      summary: "The caller's runs, the latest first, with their queued and running calls",
      query: z.strictObject({
        limit: z.coerce.number().int().min(1).max(200).default(50),
        offset: z.coerce.number().int().min(0).max(1e7).default(0),
      }),
      response: z.object({ runs: z.array(runListingSchema), more: z.boolean() }),
    },
    "keep",
    async ({ sessions, who, query: { limit, offset } }) => {
      const runs = await listRuns(sessions, who, { offset, limit: limit + 1 });
      return { runs: runs.slice(0, limit), more: runs.length > limit };
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/council-runs/{id}",
      id: "getCouncilRun",
      summary: "A run, with its calls and its result",
      response: runSchema,
    },
    "keep",
    ({ sessions, who, params }) => showRun(sessions, who, params.id),
  ),
  route(
    {
      method: "get",
      path: "/v1/council-runs/{id}/events",
      id: "followCouncilRun",
      summary: "The run again whenever it changes, until it ends or waits for a person",
      response: runSchema,
      event: runSchema,
    },
    "keep",
    async ({ sessions, who, params: { id }, reply, running }) => {
      await ownRun(sessions, who, id);
      const [slot, { raw: response }] = [running.enter(who.id), reply.hijack()];
      const { signal } = slot.controller;
      response.on("close", () => slot.controller.abort());
      const outlet = new HttpOutlet(response, signal);
      outlet.start(200, {
        "content-type": "text/event-stream",
        "cache-control": "no-store",
        "x-accel-buffering": "no",
      });
      let last = "";
      try {
        for await (const run of watchRun(sessions, who, id, signal))
          await outlet.write(run ? `event: run\ndata: ${JSON.stringify(run)}\n\n` : ":\n\n", false);
      } catch (error) {
        last = `event: error\ndata: ${JSON.stringify(errorBody(noticeOf(error)))}\n\n`;
      }
      running.leave(slot);
      await outlet.write(last, true);
      return reply;
    },
  ),
  route(
    {
      method: "post",
      path: "/v1/council-runs/{id}/cancel",
      id: "cancelCouncilRun",
      summary: "Stops every member",
      response: runSchema,
    },
    "keep",
    async ({ sessions, who, params: { id } }) => {
      await cancelRun(sessions, (await ownRun(sessions, who, id)).id);
      return showRun(sessions, who, id);
    },
  ),
  route(
    {
      method: "delete",
      path: "/v1/council-runs/{id}",
      id: "deleteCouncilRun",
      summary: "Cancels it, and deletes its words",
      response: z.object({ id: z.string() }),
    },
    "keep",
    async ({ sessions, who, params: { id }, store }) => {
      await cancelRun(sessions, (await ownRun(sessions, who, id)).id);
      await store.deleteSession(id);
      return { id };
    },
  ),
];
