import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Agent, buildConnector, Response } from "undici";
import { Fault, type Notice } from "../../../cells/turn/notice.ts";

/** With `ownCertificate`, that one certificate is trusted, whatever name it has. A `pipe` takes the network's place. */
export type Door = {
  url: string;
  key: string;
  ownCertificate?: string | undefined;
  pipe?: () => Duplex;
  silenceMs?: number;
};

export type Call = {
  method: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  signal?: AbortSignal;
};

/** `path` is what follows /v1. A notice is thrown as a `Fault`. */
export type Caller = (path: string, call: Call) => Promise<Response>;

export function callerAt({ url, key, ownCertificate, pipe, silenceMs = 0 }: Door): Caller {
  const piped: buildConnector.connector | undefined =
    pipe && ((_, connected): void => void setImmediate(connected, null, pipe() as Socket));
  const connect = ownCertificate
    ? { ca: ownCertificate, allowPartialTrustChain: true, checkServerIdentity: (): undefined => undefined }
    : {};
  let dispatcher: Agent | undefined;
  return async (path, call) => {
    // Loaded late, so that a model can start meanwhile.
    const { Agent, fetch } = (await import("undici")).default;
    dispatcher ??= new Agent({ connect: piped ?? connect, headersTimeout: silenceMs, bodyTimeout: silenceMs });
    const response = await fetch(`${url.replace(/(\/v1)?\/*$/, "")}/v1${path}`, {
      ...call,
      headers: { authorization: `Bearer ${key}`, ...call.headers },
      // With "error", fetch cannot send the body again, as it does once after a 421.
      redirect: "manual",
      dispatcher,
    }).catch((error: Error) =>
      Promise.reject(new Error(`Cannot reach ${url}: ${((error.cause as Error) ?? error).message}`)),
    );
    if (response.ok && response.body) return response;
    const { error } = (await response.json().catch(() => ({}))) as { error?: Notice };
    throw error?.recovery
      ? new Fault({ ...error, address: response.headers.get("location") ?? undefined })
      : new Error(`${url} answered ${response.status}, and not as a cell does.`);
  };
}

/** Follows `wrong_cell` once, and stays there. The key never goes from https to http. */
export function callerOfHome(door: Door): Caller {
  const first = callerAt(door);
  let home: Caller | undefined;
  return (path, call) =>
    home?.(path, call) ??
    first(path, call).catch((error: unknown) => {
      const { code, address = "" } = error instanceof Fault ? error.notice : ({} as Partial<Notice>);
      const safe = address.startsWith("https://") || (address.startsWith("http://") && door.url.startsWith("http://"));
      if (code !== "wrong_cell" || !safe) throw error;
      home = callerAt({ url: address, key: door.key, silenceMs: door.silenceMs ?? 0 });
      return home(path, call);
    });
}

/** The events of a stream. An `error` is thrown as a `Fault`. */
export async function* eventsOf<Event>({ body }: Response): AsyncGenerator<Event> {
  for await (const { event, data } of body
    ?.pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream()) ?? []) {
    if (event === "error") throw new Fault(JSON.parse(data).error);
    yield JSON.parse(data) as Event;
  }
}
