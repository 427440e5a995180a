import { z } from "zod";
import { changeLimits, proposalSchema, verdictSchema } from "../../../cells/changes/change.ts";
import { conflict, statusOf } from "../../../cells/changes/review.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import {
  changeFor,
  changeQuerySchema,
  changesFor,
  listed,
  listedChangeSchema,
  shown,
  shownChangeSchema,
  unmasked,
} from "../../changes/reading.ts";
import { decideChange, proposeChange, removeChange, reviseChange } from "../../changes/writing.ts";
import { authenticate, keyOf } from "../context.ts";
import { route } from "./route.ts";

const proposal = proposalSchema.extend({
  label: z.string().max(64).optional().describe("Default: the workspace's. A revision can only raise it."),
  reviewers: z.array(z.string().max(254)).max(50).optional().describe("Users and groups, beside the owners."),
});

const revision = z.coerce.number().int().min(1).max(changeLimits.revisions).optional().describe("Default: the latest.");

export const changeRoutes = [
  route(
    {
      method: "get",
      path: "/v1/changes",
      id: "listChanges",
      summary: "The changes that the caller proposed or may review",
      query: changeQuerySchema,
      response: z.object({ changes: z.array(listedChangeSchema), next: z.string().nullable() }),
    },
    "keep",
    async ({ who, query, sessions: { parts } }) => {
      const { changes, next } = await changesFor(parts, who, query);
      return { changes: changes.map((change) => listed(parts, who, change)), next };
    },
  ),
  route(
    {
      method: "post",
      path: "/v1/changes",
      id: "proposeChange",
      summary: "Proposes a change for review",
      body: proposal,
      response: shownChangeSchema,
    },
    "assist",
    async ({ who, body: { label, reviewers, ...rest }, sessions: { parts } }) =>
      shown(parts, who, await proposeChange(parts, who, rest, { via: "person", label, reviewers })),
  ),
  route(
    {
      method: "get",
      path: "/v1/changes/{id}",
      id: "getChange",
      summary: "A change, with one revision and every decision",
      query: z.strictObject({ revision }),
      response: shownChangeSchema,
    },
    "keep",
    async ({ who, params, query, sessions: { parts } }) =>
      shown(parts, who, await changeFor(parts, who, params.id), query.revision),
  ),
  route(
    {
      method: "post",
      path: "/v1/changes/{id}/revisions",
      id: "reviseChange",
      summary: "Adds a revision, which voids every decision so far",
      body: proposal,
      response: shownChangeSchema,
    },
    "assist",
    async ({ who, params, body: { label, reviewers, ...rest }, sessions: { parts } }) =>
      shown(parts, who, await reviseChange(parts, who, params.id, rest, { via: "person", label, reviewers })),
  ),
  route(
    {
      method: "post",
      path: "/v1/changes/{id}/decisions",
      id: "decideChange",
      summary: "Approves a revision for testing, releases it, rejects it, or comments on it",
      body: verdictSchema,
      response: shownChangeSchema,
    },
    "keep",
    async ({ who, params, body, keys, reply, sessions: { parts } }) => {
      const { key, agent } = await authenticate(keys, keyOf(reply.request.headers));
      if (agent) {
        const recovery = "Use a key that was made without --agent.";
        throw new Fault(notice("forbidden", "This is an agent's key, and only people decide.", { recovery }));
      }
      return shown(parts, who, await decideChange(parts, { principal: who, key }, params.id, body));
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/changes/{id}/patch",
      id: "exportChange",
      summary: "A revision's patch, as text for `git apply`",
      query: z.strictObject({
        revision,
        require: z.enum(["approved_for_testing", "released"]).optional().describe("Refuses one that is not so far."),
      }),
      response: z.string(),
    },
    "keep",
    async ({ who, params, query, reply, sessions: { parts } }) => {
      const change = await changeFor(parts, who, params.id);
      const { patch, hash } = unmasked(await shown(parts, who, change, query.revision));
      const status = hash === change.hash ? statusOf(change) : "superseded";
      if (query.require && status !== query.require && status !== "released")
        throw conflict(`This revision is ${status}, and not ${query.require}.`, "Ask a reviewer to decide.");
      const headers = { "x-cloister-hash": hash, "x-cloister-status": status, "x-content-type-options": "nosniff" };
      return reply.headers(headers).type("text/x-diff; charset=utf-8").send(patch);
    },
  ),
  route(
    {
      method: "delete",
      path: "/v1/changes/{id}",
      id: "deleteChange",
      summary: "Deletes a change with its revisions",
      response: z.object({ id: z.string() }),
    },
    "keep",
    async ({ who, params: { id }, sessions }) => {
      await removeChange(sessions.parts, who, id);
      return { id };
    },
  ),
];
