import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { parseCursor, sessionEventSchema } from "../../../cells/session/events.ts";
import { messageSchema } from "../../../cells/session/parts.ts";
import { admit } from "../../../cells/turn/guards.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { recordFailure } from "../../../cells/turn/record.ts";
import { beginTurn, type Principal } from "../../../cells/turn/turn.ts";
import { welcome } from "../../../cells/workspace/welcome.ts";
import { own } from "../../sessions/access.ts";
import { decide, decisionFor } from "../../sessions/decide.ts";
import { type Sent, send } from "../../sessions/send.ts";
import { authenticate, type GatewayContext, keyOf } from "../context.ts";
import { invalid, parseJson, validate } from "../json-body.ts";
import { errorBody } from "../notices.ts";
import type { Operation } from "../operation.ts";
import { HttpOutlet } from "../outlet.ts";
import { readBody } from "../read-body.ts";
import { callerOf, checkHeaders } from "../take-turn.ts";
import { TurnReply } from "../turn-reply.ts";
import { deltaOf, deltaSchema } from "./delta.ts";
import { follow } from "./follow.ts";
import { fastifyPath, type Route, route } from "./route.ts";

const answer = z.object({ message: messageSchema });

const turnOperation: Operation = {
  method: "post",
  path: "/v1/sessions/{id}/turns",
  id: "createTurn",
  summary: "Sends what is new. With `Accept: text/event-stream` the answer is streamed",
  body: deltaSchema,
  turn: true,
  response: answer,
  event: sessionEventSchema,
};

async function takeDelta(
  context: GatewayContext,
  { raw: request, params }: FastifyRequest,
  reply: FastifyReply,
): Promise<void> {
  const { cell, keys, running, sessions, fabric, maxBodyBytes } = context;
  const [{ headers }, { id }] = [request, params as { id: string }];
  const holder = await authenticate(keys, keyOf(headers));
  if (fabric?.charter.behind) await fabric.caughtUp();
  const slot = running.enter(holder.key);
  const { raw: response } = reply.hijack();
  const { signal } = slot.controller;
  const turn = beginTurn(cell, callerOf({ holder, headers, signal }, "session"));

  const who = holder.principal;
  let sent: Sent;
  try {
    welcome(cell, who, "keep");
    await admit(turn);
    checkHeaders(turn.caller, headers);
    const body = await running.paced(
      slot,
      who,
      readBody(request, maxBodyBytes, (bytes) => running.hold(slot, bytes)),
    );
    turn.input = cell.saltedDigest(body);
    const wire = validate(deltaSchema, parseJson(body));
    sent = wire.approval ? await approve(context, who, id, wire) : await send(sessions, id, deltaOf(wire), turn, slot);
  } catch (error) {
    const told = await recordFailure(turn, error);
    new TurnReply(turn, new HttpOutlet(response, signal)).refuse(told, errorBody(told));
    running.leave(slot);
    return;
  }
  const stream = /\btext\/event-stream\b/i.test(headers.accept ?? "");
  await follow(sessions, response, {
    who,
    session: id,
    seq: sent.seq,
    stream,
    fresh: sent.started,
    turn,
  });
  // A run gives its own slot back.
  if (!sent.started) running.leave(slot);
}

async function approve(
  { sessions, store }: GatewayContext,
  who: Principal,
  id: string,
  wire: z.output<typeof deltaSchema>,
): Promise<Sent> {
  const { decision, ...reply } = wire.approval as NonNullable<typeof wire.approval>;
  if (wire.text ?? wire.plan ?? wire.attachments[0])
    throw invalid("Send a message or an approval, and not both.", "approval");
  const { state, length } = own(await store.findSession(id), who);
  if (wire.after !== state.lastId || (await decisionFor(sessions, who, decision)).session !== id)
    throw new Fault(notice("stale_delta", "The decision is not of this session's last message."));
  await decide(sessions, who, decision, reply);
  return { seq: length - 1, started: false };
}

export const turnRoutes: Route[] = [
  {
    operation: turnOperation,
    register: (app, context) =>
      void app.post(fastifyPath(turnOperation.path), (request, reply) => takeDelta(context, request, reply)),
  },
  route(
    {
      method: "get",
      path: "/v1/sessions/{id}/events",
      id: "followTurn",
      summary: "Streams the last answer, from its start or from the `Last-Event-ID`",
      query: z.strictObject({
        after: z.string().max(64).optional().describe("An event's id, in place of the header."),
      }),
      response: answer,
      event: sessionEventSchema,
    },
    "keep",
    async ({ who, params: { id }, query, store, sessions, running, reply }) => {
      const session = own(await store.findSession(id), who);
      const { length } = session;
      await sessions.revive(session);
      const written = (reply.request.headers["last-event-id"] as string | undefined) || query.after;
      const cursor = written ? parseCursor(written) : undefined;
      const seq = cursor?.seq ?? length - 1;
      if ((written && !cursor) || seq < 0 || seq >= length || seq % 2 === 0)
        throw new Fault(
          notice(
            "reconnect_failed",
            written ? "This session has no event of that id." : "This session has no turn yet.",
          ),
        );
      const slot = running.enter(who.id);
      await follow(sessions, reply.hijack().raw, { who, session: id, seq, cursor, stream: true, fresh: false });
      running.leave(slot);
      return reply;
    },
  ),
];
