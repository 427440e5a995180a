import type { IncomingHttpHeaders } from "node:http";
import type { Contents } from "../../cells/turn/contents.ts";
import { admit } from "../../cells/turn/guards.ts";
import type { Purpose } from "../../cells/turn/model.ts";
import type { Notice } from "../../cells/turn/notice.ts";
import { recordFailure } from "../../cells/turn/record.ts";
import { beginTurn, type Caller, type Turn } from "../../cells/turn/turn.ts";
import type { KeyHolder } from "../store/keys.ts";
import type { TurnContext } from "./context.ts";
import { forwardIfPlaced } from "./forwarding.ts";
import { invalid, parseJson } from "./json-body.ts";
import type { Outlet } from "./outlet.ts";
import { TurnReply } from "./turn-reply.ts";

/** A request that has been translated, and can run here or be handed on. */
export type Parsed = {
  model: string;
  /** It is never forwarded. */
  stays?: boolean;
  purpose: Purpose;
  contents(): Contents<unknown>;
  /** Runs the turn and writes its reply. */
  run(reply: TurnReply, context: TurnContext): Promise<void>;
  /** The server-sent text that ends its stream with a notice. */
  noticeEvent?: ((notice: Notice) => string) | undefined;
};

/** One kind of request that is a turn. */
export type TurnEndpoint = {
  via: string;
  /** Throws a `Fault` for a bad request. */
  parse(turn: Turn, body: unknown): Parsed;
  errorBody(notice: Notice): unknown;
};

export type Arrival = {
  holder: KeyHolder;
  headers: IncomingHttpHeaders;
  signal: AbortSignal;
  outlet: Outlet;
  body(): Promise<Buffer>;
  forwardedBy?: Caller["forwardedBy"];
};

export const tagShape = /^[\w.:@-]{1,128}$/;

/** Every stateless turn comes through here, from a client or another cell: admission, and only then the body. */
export async function takeTurn(context: TurnContext, endpoint: TurnEndpoint, arrival: Arrival): Promise<void> {
  const { cell, fabric } = context;
  if (fabric?.charter.behind) await fabric.caughtUp();
  const turn = beginTurn(cell, callerOf(arrival, endpoint.via));
  const reply = new TurnReply(turn, arrival.outlet);
  let parsed: Parsed | undefined;
  try {
    const passing = await admit(turn, !arrival.forwardedBy);
    checkHeaders(turn.caller, arrival.headers);
    const body = await arrival.body();
    // Even a salted digest lets a guess be checked, so none is kept outside the pin.
    if (!passing) turn.input = cell.saltedDigest(body);
    parsed = endpoint.parse(turn, parseJson(body));
    if (fabric && !parsed.stays && (await forwardIfPlaced({ ...context, fabric }, { turn, arrival, parsed, body })))
      return;
    await parsed.run(reply, context);
  } catch (error) {
    const notice = await recordFailure(turn, error);
    if (!reply.streaming) reply.refuse(notice, endpoint.errorBody(notice));
    else if (parsed?.noticeEvent) await reply.events(parsed.noticeEvent(notice), true);
    else arrival.outlet.destroy();
  }
}

export function callerOf(
  { holder, headers, signal, forwardedBy }: Omit<Arrival, "outlet" | "body">,
  via: string,
): Caller {
  const header = (name: string): string | undefined => headers[name] as string | undefined;
  const tag = (name: string): string | undefined => tagShape.exec(header(name) ?? "")?.[0];
  return {
    principal: holder.principal,
    key: holder.key,
    via,
    signal,
    declaredLabel: header("x-cloister-label"),
    neverDegrade: header("x-cloister-degrade")?.toLowerCase() === "never",
    streamed: true,
    // A key made for an agent counts towards that agent, whatever its requests say.
    agent: holder.agent ?? tag("x-cloister-agent"),
    session: tag("x-cloister-session"),
    traceparent: header("traceparent"),
    forwardedBy,
  };
}

export function checkHeaders(caller: Caller, headers: IncomingHttpHeaders): void {
  if (headers["x-cloister-degrade"] && !caller.neverDegrade)
    throw invalid("x-cloister-degrade takes only `never`.", "x-cloister-degrade");
  for (const tag of ["agent", "session"] as const) {
    const name = `x-cloister-${tag}`;
    if (headers[name] && !caller[tag])
      throw invalid(`${name} must be up to 128 letters, digits and any of . _ : @ -`, name);
  }
}
