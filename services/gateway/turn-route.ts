import type { IncomingHttpHeaders } from "node:http";
import type { RouteHandlerMethod } from "fastify";
import { admit } from "../../cells/turn/guards.ts";
import type { Notice } from "../../cells/turn/notice.ts";
import { recordFailure } from "../../cells/turn/record.ts";
import { beginTurn, type Caller, type Turn } from "../../cells/turn/turn.ts";
import type { KeyHolder } from "../store/keys.ts";
import { authenticate, type GatewayContext } from "./context.ts";
import { invalid, parseJson } from "./json-body.ts";
import { readBody } from "./read-body.ts";
import { TurnReply } from "./turn-reply.ts";

/** One kind of request that is a turn. */
export type TurnEndpoint = {
  via: string;
  /** Throws a `Fault` for a bad request, and otherwise runs the turn and writes its reply. */
  serve(turn: Turn, body: unknown, reply: TurnReply): Promise<void>;
  errorBody(notice: Notice): unknown;
};

export const tagShape = /^[\w.:@-]{1,128}$/;

/** Every turn over HTTP comes through here: identity, limits, admission, and only then the body. */
export function turnRoute(context: GatewayContext, maxBodyBytes: number, endpoint: TurnEndpoint): RouteHandlerMethod {
  const { cell, keys, running } = context;
  return async ({ raw: request }, fastifyReply) => {
    const holder = await authenticate(keys, request);
    const slot = running.enter(holder.key);
    const { raw: response } = fastifyReply.hijack();
    const turn = beginTurn(cell, callerOf(holder, request.headers, endpoint.via, slot.controller.signal));
    const reply = new TurnReply(turn, response);
    if (response.destroyed) slot.controller.abort();
    response.on("close", () => response.writableFinished || slot.controller.abort());
    try {
      await admit(turn);
      checkHeaders(turn.caller, request.headers);
      const body = await readBody(request, maxBodyBytes, (bytes) => running.hold(slot, bytes));
      turn.input = cell.saltedDigest(body);
      await endpoint.serve(turn, parseJson(body), reply);
    } catch (error) {
      const notice = await recordFailure(turn, error);
      if (reply.streaming) response.destroy();
      else reply.refuse(notice, endpoint.errorBody(notice));
    } finally {
      running.leave(slot);
    }
  };
}

function callerOf(
  { principal, key, agent }: KeyHolder,
  headers: IncomingHttpHeaders,
  via: string,
  signal: AbortSignal,
): Caller {
  const header = (name: string): string | undefined => headers[name] as string | undefined;
  const tag = (name: string): string | undefined => tagShape.exec(header(name) ?? "")?.[0];
  return {
    principal,
    key,
    via,
    signal,
    declaredLabel: header("x-cloister-label"),
    neverDegrade: header("x-cloister-degrade")?.toLowerCase() === "never",
    streamed: true,
    // A key made for an agent counts towards that agent, whatever its requests say.
    agent: agent ?? tag("x-cloister-agent"),
    session: tag("x-cloister-session"),
    traceparent: header("traceparent"),
  };
}

function checkHeaders(caller: Caller, headers: IncomingHttpHeaders): void {
  if (headers["x-cloister-degrade"] && !caller.neverDegrade)
    throw invalid("x-cloister-degrade takes only `never`.", "x-cloister-degrade");
  for (const tag of ["agent", "session"] as const) {
    const name = `x-cloister-${tag}`;
    if (headers[name] && !caller[tag])
      throw invalid(`${name} must be up to 128 letters, digits and any of . _ : @ -`, name);
  }
}
