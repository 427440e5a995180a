// What a person decides, asks to have remembered, and may know of the workspace.

import { z } from "zod";
import { cleanRoomSchema } from "../../../cells/policy/assistant-schema.ts";
import { routeSchema } from "../../../cells/policy/facts.ts";
import { clears, higher } from "../../../cells/policy/labels.ts";
import { noteLimits } from "../../../cells/session/state.ts";
import { decisionSchema, decisionStatuses, replySchema } from "../../../cells/tools/decision.ts";
import { grantSchema } from "../../../cells/tools/grant.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { knownLabel } from "../../../cells/turn/site.ts";
import { labelOfText } from "../../../cells/workspace/masking.ts";
import { unreadableOf } from "../../sessions/access.ts";
import { decide, decisionFor, decisionsFor, publicDecision } from "../../sessions/decide.ts";
import { invalid } from "../json-body.ts";
import { route } from "./route.ts";

const note = z.object({
  id: z.string(),
  text: z.string().nullable().describe("Null while the caller may not read what it came from."),
  label: z.string(),
  createdAtMs: z.int(),
});

const workspaceSchema = z.object({
  id: z.string(),
  organization: z.string().nullable(),
  tier: z.string(),
  label: z.string(),
  residency: z.array(z.string()).nullable(),
  retentionDays: z.number().nullable(),
  you: z.object({
    user: z.string(),
    role: z.string(),
    clearance: z.string(),
    groups: z.array(z.string()),
    party: z.string().nullable(),
  }),
  labels: z.array(z.string()),
  models: z
    .array(z.object({ name: z.string(), route: routeSchema, accepts: z.array(z.string()) }))
    .describe("This cell's chat models, with the attachments that each would be given."),
  tools: z.array(grantSchema),
  cleanRoom: cleanRoomSchema.nullable(),
});

export const peopleRoutes = [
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
  route(
    {
      method: "get",
      path: "/v1/notes",
      id: "listNotes",
      summary: "The caller's pinned notes",
      response: z.object({ notes: z.array(note) }),
    },
    "keep",
    async ({ who, store, sessions, standing: { policy, member } }) => {
      const notes = await store.listNotes(who.id);
      const unreadable = await unreadableOf(sessions.parts, who, [...new Set(notes.flatMap(({ sources }) => sources))]);
      return {
        notes: notes.map(({ sources, text, ...rest }) => ({
          ...rest,
          text:
            clears(policy.labels, member.clearance, rest.label) && !sources.some((id) => unreadable.has(id))
              ? text
              : null,
        })),
      };
    },
  ),
  route(
    {
      method: "post",
      path: "/v1/notes",
      id: "createNote",
      summary: "Pins a note to the caller's sessions in this workspace",
      body: z.strictObject({
        text: z.string().trim().min(1).max(noteLimits.chars),
        label: z.string().max(64).optional().describe("Default: the workspace's."),
      }),
      response: note,
    },
    "assist",
    async ({ who, body, cell, store, standing: { policy, workspace, ceiling } }) => {
      const declared = higher(policy.labels, workspace.floor, knownLabel(policy, body.label ?? workspace.floor));
      const made = {
        id: cell.newId(),
        text: body.text,
        label: labelOfText(cell, workspace, body.text, declared),
        createdAtMs: cell.nowMs(),
      };
      if (!clears(policy.labels, ceiling, made.label))
        throw new Fault(
          notice(
            "classification_refused",
            `The note is ${made.label}, and the asker or this cell is cleared up to ${ceiling}.`,
          ),
        );
      if (await store.addNote(who.id, { ...made, sources: [] })) return made;
      throw new Fault(
        notice("too_large", `A user may have ${noteLimits.count} notes in a workspace.`, {
          recovery: "Delete one first.",
        }),
      );
    },
  ),
  route(
    {
      method: "delete",
      path: "/v1/notes/{id}",
      id: "deleteNote",
      summary: "Forgets a note",
      response: z.object({ id: z.string() }),
    },
    "keep",
    async ({ who, params: { id }, store }) => {
      if (await store.deleteNote(who.id, id)) return { id };
      throw new Fault(
        notice("not_found", "This user has no note of that id.", { recovery: "GET /v1/notes lists them." }),
      );
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/workspace",
      id: "getWorkspace",
      summary: "The caller's workspace: its rules, which every member may see",
      response: workspaceSchema,
    },
    "keep",
    async ({ who, cell, standing: { policy, workspace, member } }) => {
      const models = [...cell.catalog.values()].flatMap(({ listing: { name, route, purpose, accepts } }) =>
        purpose === "chat"
          ? {
              name,
              route,
              accepts: accepts.filter((kind) => route === "local" || workspace.relayAttachments.includes(kind)),
            }
          : [],
      );
      const {
        id,
        organization,
        tier,
        floor: label,
        pin: residency,
        retentionDays = null,
        grants: tools,
        cleanRoom = null,
      } = workspace;
      const { role, clearance, groups, party } = member;
      return {
        id,
        organization,
        tier,
        label,
        residency,
        retentionDays,
        you: { user: who.user, role, clearance, groups, party },
        labels: policy.labels,
        models,
        tools,
        cleanRoom,
      };
    },
  ),
];
