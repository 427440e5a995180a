import { Readable } from "node:stream";
import { z } from "zod";
import { councilPrefix } from "../../../cells/council/state.ts";
import { clears } from "../../../cells/policy/labels.ts";
import { messageSchema, type ShownMessage } from "../../../cells/session/parts.ts";
import { publicMessage } from "../../../cells/session/sources.ts";
import { newState, type Session } from "../../../cells/session/state.ts";
import { modes } from "../../../cells/tools/gate.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { Cell } from "../../../cells/turn/ports.ts";
import type { Principal } from "../../../cells/turn/turn.ts";
import type { Welcome } from "../../../cells/workspace/welcome.ts";
import { own, visible } from "../../sessions/access.ts";
import { markdownOf, quoted } from "../../sessions/export.ts";
import type { Runner } from "../../sessions/runner.ts";
import type { SessionListing } from "../../store/sessions/sessions.ts";
import { modelName } from "../fields.ts";
import { invalid } from "../json-body.ts";
import { route } from "./route.ts";

const exportedAtOnce = 200;

const settings = z.strictObject({
  mode: z.enum(modes).optional().describe("Default: `ask`."),
  model: modelName.optional().describe("Default: `auto`."),
  title: z.string().trim().min(1).max(200).optional().describe("Default: the start of the first message."),
});

const listing = z.object({
  id: z.string(),
  title: z.string().nullable(),
  mode: z.enum(modes),
  model: z.string(),
  status: z.enum(["idle", "running", "waiting"]),
  length: z.int().describe("How many messages it has."),
  createdAtMs: z.int(),
  updatedAtMs: z.int(),
});

const whole = listing.extend({
  messages: z.array(messageSchema),
  more: z.boolean().describe("There are earlier messages."),
});

const count = (most: number, usual: number): z.ZodDefault<z.ZodCoercedNumber> =>
  z.coerce.number().int().min(1).max(most).default(usual);

const done = z.object({ id: z.string() });

function listingOf({ id, title, mode, model, status, length, createdAtMs, updatedAtMs }: Session): SessionListing {
  return { id, title, mode, model, status, length, createdAtMs, updatedAtMs };
}

/** A title is made of the session's words, so it has the session's label. */
function titleFor({ policy, member }: Welcome, title: string | null, label: string | null): string | null {
  return label === null || clears(policy.labels, member.clearance, label) ? title : null;
}

/** Another cell may have the model, and lend it. */
function requireModel({ catalog, fabric }: Cell, model: string | undefined): void {
  if (model?.startsWith(councilPrefix))
    throw invalid("A session takes a model. Start a council with POST /v1/council-runs.", "model");
  if (model !== undefined && model !== "auto" && !catalog.has(model) && !fabric)
    throw new Fault(notice("model_not_found", "This cell has no model of that name.", { param: "model" }));
}

async function page(runner: Runner, who: Principal, id: string, from: number, to: number): Promise<ShownMessage[]> {
  const stored = await runner.parts.store.readMessages({ session: id, from, to });
  return (await visible(runner.parts, who, id, stored)).map(publicMessage);
}

export const sessionRoutes = [
  route(
    {
      method: "post",
      path: "/v1/sessions",
      id: "createSession",
      summary: "Starts a session",
      body: settings,
      response: listing,
    },
    "assist",
    async ({ who, body, cell, store }) => {
      const { mode = "ask", model = "auto", title = null } = body;
      requireModel(cell, model);
      const [nowMs, { id: principal, user, workspace }] = [cell.nowMs(), who];
      const idle = { status: "idle" as const, owner: null, wakeAtMs: null, revision: 0, length: 0 };
      const session = {
        id: cell.newId(),
        principal,
        user,
        workspace,
        title,
        mode,
        model,
        ...idle,
        createdAtMs: nowMs,
        updatedAtMs: nowMs,
        state: newState(),
      };
      await store.createSession(session);
      return listingOf(session);
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/sessions",
      id: "listSessions",
      summary: "The caller's sessions, the latest first",
      query: z.strictObject({
        q: z.string().max(200).optional().describe("Only those with this in their title."),
        limit: count(1000, 100),
        offset: z.coerce.number().int().min(0).max(1e7).default(0),
      }),
      response: z.object({ sessions: z.array(listing), more: z.boolean() }),
    },
    "keep",
    async ({ who, query: { q, limit, offset }, store, standing }) => {
      const { policy, member } = standing;
      const found = await store.listSessions(who.id, {
        offset,
        limit: limit + 1,
        titled: q
          ? { text: q, labels: policy.labels.slice(0, policy.labels.indexOf(member.clearance) + 1) }
          : undefined,
      });
      const sessions = found.slice(0, limit).map(({ label, ...each }) => ({
        ...each,
        title: titleFor(standing, each.title, label),
      }));
      return { sessions, more: found.length > limit };
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/sessions/{id}",
      id: "getSession",
      summary: "A session with its latest messages",
      query: z.strictObject({
        limit: count(5000, 5000),
        before: z.string().max(128).optional().describe("A message's id."),
      }),
      response: whole,
    },
    "keep",
    async ({ who, params: { id }, query: { limit, before }, store, sessions, standing }) => {
      const session = own(await store.findSession(id), who);
      const to =
        before === undefined ? session.length : (await store.readMessages({ session: id, id: before }))[0]?.seq;
      if (to === undefined) throw invalid("The session has no such message.", "before");
      return {
        ...listingOf(session),
        title: titleFor(standing, session.title, session.state.label),
        messages: await page(sessions, who, id, Math.max(0, to - limit), to),
        more: to > limit,
      };
    },
  ),
  route(
    {
      method: "patch",
      path: "/v1/sessions/{id}",
      id: "updateSession",
      summary: "Renames it, or sets the mode or model of its next turns",
      body: settings,
      response: done,
    },
    "keep",
    async ({ who, params: { id }, body, cell, store }) => {
      own(await store.findSession(id), who);
      requireModel(cell, body.model);
      await store.configureSession(id, body);
      return { id };
    },
  ),
  route(
    {
      method: "delete",
      path: "/v1/sessions/{id}",
      id: "deleteSession",
      summary: "Deletes it, with its decisions and the salts of its receipts",
      response: done,
    },
    "keep",
    async ({ who, params: { id }, store, sessions }) => {
      own(await store.findSession(id), who);
      await sessions.mailboxes.post(id, () => sessions.cancel(id).then(() => store.deleteSession(id)));
      return { id };
    },
  ),
  route(
    {
      method: "post",
      path: "/v1/sessions/{id}/cancel",
      id: "cancelTurn",
      summary: "Ends the turn that is running or waiting",
      response: z.object({ message: messageSchema.nullable() }),
    },
    "keep",
    async ({ who, params: { id }, store, sessions }) => {
      const { length } = own(await store.findSession(id), who);
      await sessions.mailboxes.post(id, () => sessions.cancel(id));
      return { message: (await page(sessions, who, id, length - 1, length))[0] ?? null };
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/sessions/{id}/export",
      id: "exportSession",
      summary: "All of it as a file",
      query: z.strictObject({ format: z.enum(["json", "markdown"]).default("json") }),
      response: whole,
    },
    "keep",
    async ({ who, params: { id }, query: { format }, store, sessions, reply, standing }) => {
      const found = own(await store.findSession(id), who);
      const session = { ...listingOf(found), title: titleFor(standing, found.title, found.state.label) };
      const json = format === "json";
      async function* text(): AsyncGenerator<string> {
        yield json
          ? JSON.stringify({ ...session, more: false, messages: [] }).slice(0, -2)
          : `# Session ${id}\n\n${quoted(session.title ?? "")}\n\n`;
        for (let from = 0; from < session.length; from += exportedAtOnce) {
          const messages = await page(sessions, who, id, from, from + exportedAtOnce);
          yield json
            ? messages.map((message, at) => (from + at > 0 ? "," : "") + JSON.stringify(message)).join("")
            : messages.map(markdownOf).join("");
        }
        if (json) yield "]}";
      }
      reply.header("content-disposition", `attachment; filename="session-${id}.${json ? "json" : "md"}"`);
      return reply
        .type(json ? "application/json" : "text/markdown; charset=utf-8")
        .send(Readable.from(text(), { highWaterMark: 1 }));
    },
  ),
];
