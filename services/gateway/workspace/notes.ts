import { z } from "zod";
import { clears, higher } from "../../../cells/policy/labels.ts";
import { noteLimits } from "../../../cells/session/state.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { knownLabel } from "../../../cells/turn/site.ts";
import { labelOfText } from "../../../cells/workspace/masking.ts";
import { unreadableOf } from "../../sessions/access.ts";
import { route } from "./route.ts";

const note = z.object({
  id: z.string(),
  text: z.string().nullable().describe("Null while the caller may not read what it came from."),
  label: z.string(),
  createdAtMs: z.int(),
});

export const noteRoutes = [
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
];
