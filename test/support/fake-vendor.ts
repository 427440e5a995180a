import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { anthropicEvents, anthropicWhole, embeddingsWhole, openAiEvents, openAiWhole } from "./fake-vendor/answers.ts";
import { anthropicProblem, embeddingsProblem, openAiProblem } from "./fake-vendor/shapes.ts";

// biome-ignore lint/suspicious/noExplicitAny: tests reach into whatever JSON was sent
export type Json = any;

export type VendorRequest = { path: string; headers: IncomingHttpHeaders; raw: string; body: Json; aborted: boolean };

export type Spoken = {
  text?: string;
  thinking?: string;
  toolCalls?: { name: string; arguments: string }[];
  usage?: { input: number; output: number };
  /** Characters in each streamed piece. Default: 4. */
  chunkChars?: number;
  /** The pause after each streamed piece. Default: none. */
  chunkMs?: number;
  /** Goes silent after this many pieces. An answer that is not streamed never begins. */
  hangAfter?: number;
  /** Drops the connection after this many pieces, once they have had time to be read. */
  dieAfter?: number;
};

/** A `body` that is not a string is sent as JSON. */
export type Raw = { status: number; body?: unknown; headers?: Record<string, string> };

export type Reply = Spoken | Raw;

export type FakeVendor = {
  /** Ends in /v1. */
  url: string;
  requests: VendorRequest[];
  reply: (request: VendorRequest) => Reply | Promise<Reply>;
  close(): Promise<void>;
};

/** Speaks OpenAI's chat and embeddings and Anthropic's messages, and rejects the shapes that they reject. */
export async function startFakeVendor(tls?: { key: string; cert: string }): Promise<FakeVendor> {
  const listener = (incoming: IncomingMessage, response: ServerResponse) =>
    void serve(vendor, incoming, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else send(response, { status: 500, body: { error: { message: String(error) } } });
    });
  const server = (tls ? createTlsServer(tls, listener) : createServer(listener)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const vendor: FakeVendor = {
    url: `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests: [],
    reply: (request) => ({ text: lastUserText(request) }),
    close: () =>
      new Promise((closed) => {
        server.close(() => closed());
        server.closeAllConnections();
      }),
  };
  return vendor;
}

export function lastUserText({ body }: VendorRequest): string {
  const texts = (body.messages ?? [])
    .filter((message: Json) => message.role === "user")
    .map(({ content }: Json) =>
      typeof content === "string" ? content : content.map((part: Json) => part.text ?? "").join(""),
    );
  return texts.findLast(Boolean) ?? "";
}

const endpoints = [
  { path: /\/chat\/completions(\?|$)/, problem: openAiProblem, whole: openAiWhole, events: openAiEvents },
  { path: /\/v1\/messages(\?|$)/, problem: anthropicProblem, whole: anthropicWhole, events: anthropicEvents },
  { path: /\/embeddings(\?|$)/, problem: embeddingsProblem, whole: embeddingsWhole, events: undefined },
];

async function serve(vendor: FakeVendor, incoming: IncomingMessage, response: ServerResponse) {
  const raw = await readText(incoming);
  const request = { path: incoming.url!, headers: incoming.headers, raw, body: JSON.parse(raw), aborted: false };
  vendor.requests.push(request);
  let dying = false;
  response.on("close", () => {
    request.aborted = !response.writableEnded && !dying;
  });

  const endpoint = endpoints.find(({ path }) => path.test(request.path));
  const message = endpoint?.problem(request);
  if (message) {
    return send(response, { status: 400, body: { type: "error", error: { type: "invalid_request_error", message } } });
  }
  const reply = await vendor.reply(request);
  if ("status" in reply) return send(response, reply);
  if (!endpoint) return send(response, { status: 404 });

  const cut = reply.hangAfter ?? reply.dieAfter;
  if (request.body.stream && endpoint.events) {
    response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8" });
    let pieces = 0;
    for (const { frame, piece, closing } of endpoint.events(request, reply)) {
      if (cut !== undefined && (closing || (piece && pieces++ >= cut))) break;
      response.write(frame);
      if (piece && reply.chunkMs) await sleep(reply.chunkMs);
    }
    if (cut === undefined) response.end();
  } else if (cut === undefined) send(response, { status: 200, body: endpoint.whole(request, reply) });
  if (reply.dieAfter === undefined) return;
  dying = true;
  setTimeout(() => response.destroy(), 20);
}

function send(response: ServerResponse, { status, body = {}, headers }: Raw) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}
