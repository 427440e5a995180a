import { z } from "zod";
import { decisionSchema, decisionStatuses, replySchema } from "../../../cells/tools/decision.ts";
import { decide, decisionFor, decisionsFor, publicDecision } from "../../sessions/decide.ts";
import { invalid } from "../json-body.ts";
import { route } from "./route.ts";

export const decisionRoutes = [
  route(
    {
      method: "get",
      path: "/v1/decisions",
      id: "listDecisions",
      summary: "What the caller is or was asked to decide, pending first",
      query: z.strictObject({ status: z.enum(decisionStatuses).optional() }),
      response: z.object({ decisions: z.array(decisionSchema) }),
    },
    "keep",
    async ({ who, query, sessions }) => ({
      decisions: (await decisionsFor(sessions, who))
        .filter(({ status }) => status === (query.status ?? status))
        .map(publicDecision),
    }),
  ),
  route(
    { method: "get", path: "/v1/decisions/{id}", id: "getDecision", summary: "One decision", response: decisionSchema },
    "keep",
    async ({ who, params, sessions }) => publicDecision(await decisionFor(sessions, who, params.id)),
  ),
  route(
    {
      method: "post",
      path: "/v1/decisions/{id}",
      id: "decide",
      summary: "Decides, and lets the run go on",
      body: replySchema,
      response: decisionSchema,
    },
    "keep",
    async ({ who, params, body, sessions }) => publicDecision(await decide(sessions, who, params.id, body)),
  ),
  route(
    {
      method: "delete",
      path: "/v1/decisions/{id}",
      id: "withdrawApproval",
      summary: "Withdraws an approval, so that it is not used again",
      response: decisionSchema,
    },
    "keep",
    async ({ who, params, sessions, store }) => {
      const decision = await decisionFor(sessions, who, params.id);
      if (decision.status !== "approved" && decision.status !== "withdrawn")
        throw invalid(`This decision is ${decision.status}. Only an approval can be withdrawn.`);
      await store.withdrawApproval(decision.id);
      return publicDecision({ ...decision, status: "withdrawn" });
    },
  ),
];
