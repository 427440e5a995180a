import type { ServerResponse } from "node:http";
import { type Cursor, eventsAfter, formatCursor } from "../../../cells/session/events.ts";
import type { SessionMessage } from "../../../cells/session/parts.ts";
import { publicMessage } from "../../../cells/session/sources.ts";
import { Fault, type Notice, type NoticeCode, noticeKinds, noticeOf } from "../../../cells/turn/notice.ts";
import type { Turn } from "../../../cells/turn/turn.ts";
import type { Runner } from "../../sessions/runner.ts";
import { type Watched, watch } from "../../sessions/watch.ts";
import { errorBody, noticeHeaders } from "../notices.ts";
import { HttpOutlet, type Outlet } from "../outlet.ts";
import { TurnReply } from "../turn-reply.ts";

/** Proxies close a connection that says nothing for long. */
const keepAliveMs = 15_000;

export type Following = Omit<Watched, "signal"> & {
  stream: boolean;
  cursor?: Cursor | undefined;
  /** It is a new turn, whose refusal should still be an HTTP status. */
  fresh: boolean;
  /** For the headers of a turn that this request began. */
  turn?: Turn;
};

/** Answers with a message as it grows, or once it has ended. Whether the client stays has no bearing on what is saved. */
export async function follow(runner: Runner, response: ServerResponse, following: Following): Promise<void> {
  const left = new AbortController();
  response.on("close", () => left.abort());
  if (response.destroyed) left.abort();
  const outlet = new HttpOutlet(response, left.signal);
  const reply = following.turn && new TurnReply(following.turn, outlet);
  const start = (status: number, type: string, message?: SessionMessage, more?: object): void =>
    outlet.start(status, { ...reply?.headers(type), ...headersOf(runner, type, message), ...more });
  let { cursor } = following;
  let wroteMs = -Infinity;
  try {
    for await (const message of watch(runner, { ...following, signal: left.signal })) {
      const ended = message.status !== "running";
      if (!following.stream) {
        if (ended) whole(outlet, message, start);
        continue;
      }
      if (following.fresh && !outlet.started && !ended && message.parts.length === 0) continue;
      if (!outlet.started) start(200, "text/event-stream", message, { "x-accel-buffering": "no" });
      let text = "";
      for (const [event, after] of eventsAfter(cursor, message)) {
        cursor = after;
        text += `id: ${formatCursor(after)}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
      }
      if (text === "" && performance.now() - wroteMs < keepAliveMs) continue;
      wroteMs = performance.now();
      await outlet.write(text || ":\n\n", ended);
    }
  } catch (error) {
    if (!(error instanceof Fault)) runner.parts.cell.observer.unexpected(error);
    const told = noticeOf(error);
    const body = JSON.stringify(errorBody(told));
    const streaming = outlet.started;
    if (reply && !streaming) return reply.refuse(told, errorBody(told));
    if (!streaming) start(noticeKinds[told.code].status, "application/json", undefined, noticeHeaders(told));
    await outlet.write(streaming ? `event: error\ndata: ${body}\n\n` : body, true);
  }
}

/** A turn that failed part of the way has both its notice and what it had done. */
function whole(
  outlet: Outlet,
  message: SessionMessage,
  start: (status: number, type: string, message: SessionMessage) => void,
): void {
  const last = message.parts.at(-1);
  const failed = (message.status === "failed" || message.status === "interrupted") && last?.type === "notice";
  const told: Notice | undefined = failed ? { ...last, code: last.code as NoticeCode } : undefined;
  start(told ? noticeKinds[told.code].status : 200, "application/json", message);
  void outlet.write(JSON.stringify({ ...(told && errorBody(told)), message: publicMessage(message) }), true);
}

function headersOf(
  { parts: { cell } }: Runner,
  type: string,
  message: SessionMessage | undefined,
): Record<string, string> {
  return {
    "content-type": type,
    "cache-control": "no-store",
    "x-cloister-cell": cell.id,
    ...(message?.receipt && { "x-cloister-receipt": message.receipt }),
    ...(message?.route && { "x-cloister-route": message.route }),
    ...(message?.degraded && { "x-cloister-degraded": "true" }),
  };
}
