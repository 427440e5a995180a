import type { AddressInfo } from "node:net";
import { type Duplex, duplexPair } from "node:stream";
import { createSecureContext } from "node:tls";
import { type FastifyInstance, type FastifyReply, fastify } from "fastify";
import { Fault, notice, noticeKinds, noticeOf } from "../../cells/turn/notice.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { type Listen, listenError, parseListen } from "../config/listen.ts";
import { readTextFile } from "../config/text-file.ts";
import { UsageError } from "../config/usage-error.ts";
import { registerDeviceSync } from "../device/sync-route.ts";
import { registerInstructions } from "../instructions/routes.ts";
import { countTokensRoute } from "./anthropic/count-tokens.ts";
import { anthropicMessages } from "./anthropic/dialect.ts";
import type { GatewayContext } from "./context.ts";
import { turnEndpoints } from "./endpoints.ts";
import { forwardedTurns } from "./forwarded.ts";
import { invalid } from "./json-body.ts";
import { errorBody, noticeHeaders } from "./notices.ts";
import { openApiDocument } from "./openapi.ts";
import { registerQueries } from "./queries.ts";
import { registerReceipts } from "./receipts.ts";
import { turnRoute } from "./turn-route.ts";
import { registerDocuments } from "./workspace/documents.ts";
import { assistantRoutes } from "./workspace/routes.ts";

/** For a request to arrive whole. Its answer may take longer. */
const requestTimeoutMs = 120_000;

/** For the last bytes of answers to leave, once every turn has ended. */
const lingerMs = 1000;

export type Gateway = {
  /** Where this machine reaches it. */
  url: string;
  /** Lets running turns end, for `drainSeconds` or until `hurry` aborts, and then cuts them short. */
  close(hurry: AbortSignal): Promise<void>;
};

export async function startGateway(http: CellConfig["http"], context: GatewayContext): Promise<Gateway> {
  const [{ registerSignIn }, { serveConsole }] = await Promise.all([
    import("../signin/routes.ts"),
    import("../console/serve.ts"),
  ]);
  const app = createApp(http, context, await loadTls(http));
  app.server.on("connection", () => context.running.turnstile.accepted());
  registerSignIn(app, http, context);
  serveConsole(app, http);
  const listen = parseListen(http.listen) as Listen;
  await app.listen(listen).catch((error: unknown) => Promise.reject(listenError(http.listen, error)));
  const { address, family, port } = app.server.address() as AddressInfo;
  const host = { "0.0.0.0": "127.0.0.1", "::": "[::1]" }[address] ?? (family === "IPv6" ? `[${address}]` : address);

  return {
    url: `${http.tls ? "https" : "http"}://${host}:${port}`,
    close: (hurry) => closeApp(app, context, http.drainSeconds, hurry),
  };
}

/** The same routes with no listener, for a command that runs the cell itself. `connect` gives one end of a pipe. */
export async function embedGateway(
  http: CellConfig["http"],
  context: GatewayContext,
): Promise<{ connect(): Duplex; close(): Promise<void> }> {
  const app = createApp(http, context, null);
  await app.ready();
  return {
    connect(): Duplex {
      const [client, server] = duplexPair();
      client.on("close", () => server.destroy());
      server.on("close", () => client.destroy());
      app.server.emit("connection", server);
      return client;
    },
    close: () => closeApp(app, context, 0, new AbortController().signal),
  };
}

function createApp(
  http: CellConfig["http"],
  context: GatewayContext,
  https: Awaited<ReturnType<typeof loadTls>>,
): FastifyInstance {
  const app = fastify({
    https,
    requestTimeout: requestTimeoutMs,
    return503OnClosing: false,
    routerOptions: { maxParamLength: 256 },
    frameworkErrors: (error, _request, reply) => sendFailure(context, reply as FastifyReply, error),
  }) as unknown as FastifyInstance;
  registerRoutes(app, http, context);
  return app;
}

async function closeApp(
  app: FastifyInstance,
  { running }: GatewayContext,
  drainSeconds: number,
  hurry: AbortSignal,
): Promise<void> {
  const cutShort = (): void => {
    running.cutShort();
    setTimeout(() => app.server.closeAllConnections(), lingerMs).unref();
  };
  const deadline = setTimeout(cutShort, drainSeconds * 1000);
  hurry.addEventListener("abort", cutShort);
  await running.drain();
  clearTimeout(deadline);
  cutShort();
  await app.close();
}

function registerRoutes(app: FastifyInstance, http: CellConfig["http"], context: GatewayContext): void {
  // A turn reads its own body, after admission, whatever type it claims: `curl -d` claims a form.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (_request, _body, done) => done(null));
  app.setErrorHandler((error, _request, reply) => sendFailure(context, reply, error));
  app.setNotFoundHandler((request, reply) =>
    sendFailure(context, reply, new Fault(notice("not_found", `There is no ${request.method} at this path.`))),
  );

  const { maxBodyBytes } = context;
  for (const [path, endpoint] of Object.entries(turnEndpoints)) {
    app.post(path, turnRoute(context, maxBodyBytes, endpoint));
  }
  context.fabric?.peers.serve("forward", forwardedTurns(context, maxBodyBytes));
  app.post("/v1/messages/count_tokens", countTokensRoute(context, maxBodyBytes));
  registerQueries(app, context);
  registerReceipts(app, context);
  registerInstructions(app, context);
  registerDeviceSync(app, context);
  registerDocuments(app, context);
  for (const { register } of assistantRoutes) register(app, context);

  let openApi: unknown;
  app.get("/openapi.json", async () => (openApi ??= openApiDocument(http.publicUrl)));
  app.get("/healthz", async () => ({ status: "ok" }));
  app.get("/readyz", async () => {
    if (context.running.draining) throw new Fault(notice("overloaded", "The cell is draining."));
    const unfit = context.fabric?.refusal;
    if (unfit) throw unfit;
    if (!(await context.canRecord())) throw new Fault(notice("overloaded", "The cell cannot write its log."));
    return { status: "ok" };
  });
}

function sendFailure({ cell, observer }: GatewayContext, reply: FastifyReply, error: unknown): void {
  const { statusCode = 500, message } = error as { statusCode?: number; message: string };
  const told = noticeOf(statusCode < 500 ? invalid(message) : error);
  if (told.code === "internal") observer.unexpected(error);
  else if (reply.request.method === "POST") observer.turnedAway(told.code);
  const { url, headers } = reply.request;
  const asAnthropic = url.startsWith("/v1/messages") || "anthropic-version" in headers;
  reply
    .code(noticeKinds[told.code].status)
    .headers({ "x-cloister-cell": cell.id, ...noticeHeaders(told) })
    .send(asAnthropic ? anthropicMessages.errorBody(told) : errorBody(told));
}

export async function loadTls({ tls }: CellConfig["http"]): Promise<{ cert: string; key: string } | null> {
  if (!tls) return null;
  const pair = { cert: await readTextFile(tls.cert, 1), key: await readTextFile(tls.key, 1) };
  try {
    createSecureContext(pair);
  } catch (error) {
    throw new UsageError(
      `http.tls: ${tls.cert} and ${tls.key} are not a PEM certificate and its key (${(error as Error).message}).`,
    );
  }
  return pair;
}
