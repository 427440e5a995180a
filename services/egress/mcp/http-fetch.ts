import { setMaxListeners } from "node:events";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { Dispatcher } from "undici";
import { codeOf, Trouble } from "./trouble.ts";

export type HttpParts = {
  dispatcher: Dispatcher;
  key: string | undefined;
  maxBytes: number;
  timeoutMs: number;
  /** The controller of a request that still waits for its answer. */
  waiting(id: unknown): AbortController | undefined;
};

const beforeSending = new Set([
  "ECONNREFUSED",
  "ENOTFOUND",
  "EAI_AGAIN",
  "ADDRESS_NOT_PRIVATE",
  "UND_ERR_CONNECT_TIMEOUT",
]);

/** Sends each request once. A real `fetch` repeats one after status 421, and the SDK follows some redirects. */
export function fetchOnce({ dispatcher, key, maxBytes, timeoutMs, waiting }: HttpParts): FetchLike {
  return async (url, init = {}) => {
    const { origin, pathname, search } = new URL(url);
    const sent = typeof init.body === "string" ? init.body : null;
    const message = sent ? JSON.parse(sent) : {};
    const id = message.method ? message.id : undefined;
    const signal = waiting(id)?.signal ?? init.signal ?? undefined;
    if (signal) setMaxListeners(0, signal);
    const headers = { ...Object.fromEntries(new Headers(init.headers)), "user-agent": "cloister" };
    const response = await dispatcher
      .request({
        origin,
        path: pathname + search,
        method: init.method ?? "GET",
        headers: key ? { ...headers, authorization: `Bearer ${key}` } : headers,
        body: sent,
        signal,
        headersTimeout: timeoutMs,
        // The stream of notifications may be silent for good.
        bodyTimeout: sent ? timeoutMs : 0,
      })
      .catch((error) => {
        const code = codeOf(error);
        throw new Trouble(beforeSending.has(code) ? "not_sent" : "lost", `could not be reached (${code})`);
      });

    const { statusCode: status, body } = response;
    const kept = ["content-type", "mcp-session-id"].flatMap((name): [string, string][] =>
      response.headers[name] ? [[name, String(response.headers[name])]] : [],
    );
    if (status !== 200) {
      body.on("error", () => {}).destroy();
      if (status >= 300) throw troubleOf(status);
      return new Response(null, { status, headers: kept });
    }
    // The SDK would wait out the timeout for an answer whose stream broke.
    const broke = (trouble: Trouble): void => waiting(id)?.abort(trouble);
    return new Response(bounded(body, maxBytes, broke), { headers: kept });
  };
}

function troubleOf(status: number): Trouble {
  if (status < 400) return new Trouble("lost", `answered with a redirect (${status}), which is never followed`);
  return new Trouble(status < 500 && status !== 408 ? "refused" : "lost", `answered with status ${status}`);
}

function bounded(
  body: Dispatcher.ResponseData["body"],
  maxBytes: number,
  broke: (trouble: Trouble) => void,
): ReadableStream {
  const chunks = body.on("error", () => {})[Symbol.asyncIterator]();
  let bytes = 0;
  return new ReadableStream({
    async pull(stream): Promise<void> {
      try {
        const { done, value } = await chunks.next();
        if (done) return stream.close();
        bytes += value.length;
        if (bytes > maxBytes) throw new Trouble("lost", "sent too large an answer");
        stream.enqueue(value);
      } catch (error) {
        const trouble = error instanceof Trouble ? error : new Trouble("lost", "closed the connection");
        body.destroy();
        stream.error(trouble);
        // An answer that came just before the break is still on its way through the SDK's parser.
        setImmediate(broke, trouble);
      }
    },
    cancel: () => void body.destroy(),
  });
}
