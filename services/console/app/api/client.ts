import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Calls } from "./schema.d.ts";

export type Call = keyof Calls;
export type Answer<Name extends Call> = Calls[Name]["response"];
export type EventOf<Name extends Call> = Calls[Name] extends { event: infer Event } ? Event : never;

export type Asked<Name extends Call> = {
  params?: Calls[Name]["params"];
  query?: Calls[Name]["query"];
  body?: Calls[Name] extends { body: infer Body } ? Body : never;
  headers?: Record<string, string>;
  signal?: AbortSignal;
};

/** A notice of the cell's, or the failure to reach it. */
export class Notice extends Error {
  readonly code: string;
  readonly recovery: string;
  /** Where a `wrong_cell` call belongs. */
  readonly address: string | undefined;

  constructor({ code, message, recovery }: { code: string; message: string; recovery: string }, address?: string) {
    super(message);
    [this.code, this.recovery, this.address] = [code, recovery, address];
  }
}

export const unreachable = (): Notice =>
  new Notice({
    code: "unreachable",
    message: "The cell cannot be reached.",
    recovery: "Check your connection, and try again.",
  });

/** The workspace that calls are made in. The shell sets it. */
export const scope = { workspace: "" };

export async function request(
  method: string,
  url: string,
  { body, headers, signal }: { body?: unknown; headers?: object; signal?: AbortSignal } = {},
): Promise<Response> {
  const response = await fetch(url, {
    method,
    signal,
    body: body instanceof Blob ? body : JSON.stringify(body),
    headers: {
      "x-cloister-csrf": "1",
      ...(scope.workspace && { "x-cloister-workspace": scope.workspace }),
      ...headers,
    },
  }).catch((error: unknown) => Promise.reject(signal?.aborted ? error : unreachable()));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw error?.code ? new Notice(error, response.headers.get("location") ?? undefined) : unreachable();
}

export function send<Name extends Call>(name: Name, { params, query, ...rest }: Asked<Name> = {}): Promise<Response> {
  const [method = "", template = ""] = name.split(" ");
  const path = template.replace(/\{(\w+)\}/g, (_, key: string) =>
    encodeURIComponent((params as Record<string, string>)[key] ?? ""),
  );
  const search = new URLSearchParams(
    Object.entries(query ?? {}).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]])),
  );
  return request(method, search.size > 0 ? `${path}?${search}` : path, rest);
}

export async function api<Name extends Call>(name: Name, asked?: Asked<Name>): Promise<Answer<Name>> {
  return (await send(name, asked)).json();
}

export async function* events<Name extends Call>(name: Name, asked: Asked<Name>): AsyncGenerator<EventOf<Name>> {
  const { body } = await send(name, { ...asked, headers: { ...asked.headers, accept: "text/event-stream" } });
  const reader = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
    if (next.value.event === "error") throw new Notice(JSON.parse(next.value.data).error);
    yield JSON.parse(next.value.data);
  }
}

export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
