import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export type HubRequest = { host: "hub" | "storage"; path: string; range?: string; authorization?: string };

/** A model hub on loopback. Like the real one, it pages its listings and redirects large files to another origin. */
export type FakeHub = {
  url: string;
  revision: string;
  /** The files of each repository, by `owner/name`. */
  repos: Record<string, Record<string, Buffer>>;
  requests: HubRequest[];
  /** When set, the hub answers 401 to any other token. */
  token?: string;
  /** Changes what the listing claims about a large file. */
  listedSize?: number;
  /** Takes over sending a large file; `serve` does it properly, with other bytes if given any. */
  onStorage?: ((response: ServerResponse, bytes: Buffer, serve: (bytes?: Buffer) => void) => void) | undefined;
  close(): Promise<void>;
};

const pageSize = 3;
const isLarge = (path: string) => /\.(gguf|safetensors)$/.test(path);

export async function startFakeHub(repos: FakeHub["repos"] = {}): Promise<FakeHub> {
  const storage = await listen((request, response) => {
    const [, owner, name, ...path] = record("storage", request).pathname.split("/");
    const bytes = hub.repos[`${owner}/${name}`]?.[decodeURIComponent(path.join("/"))] ?? Buffer.alloc(0);
    const serve = (sent = bytes) => send(request, response, sent);
    if (hub.onStorage) hub.onStorage(response, bytes, serve);
    else serve();
  });

  const front = await listen((request, response) => {
    const url = record("hub", request);
    if (hub.token && request.headers.authorization !== `Bearer ${hub.token}`) return void response.writeHead(401).end();
    const route = /^(?:\/api\/models)?\/([^/]+\/[^/]+)\/(revision|tree|resolve)\/([^/]+)\/?(.*)$/.exec(url.pathname);
    const [, repo = "", action, revision = "", path = ""] = route ?? [];
    const files = hub.repos[repo];
    if (!files || !["main", hub.revision].includes(revision)) return void response.writeHead(404).end();
    if (action === "revision") return void response.end(JSON.stringify({ id: repo, sha: hub.revision }));
    if (action === "tree") return sendPage(url, files, response);
    const bytes = files[decodeURIComponent(path)];
    if (!bytes) response.writeHead(404).end();
    else if (isLarge(path)) response.writeHead(302, { location: `${urlOf(storage)}/${repo}/${path}` }).end();
    else send(request, response, bytes);
  });

  function record(host: HubRequest["host"], request: IncomingMessage): URL {
    const url = new URL(request.url ?? "/", hub.url);
    const { range, authorization } = request.headers;
    hub.requests.push({ host, path: url.pathname, ...(range && { range }), ...(authorization && { authorization }) });
    return url;
  }

  function sendPage(url: URL, files: Record<string, Buffer>, response: ServerResponse): void {
    const entries = Object.entries(files);
    const start = Number(url.searchParams.get("cursor"));
    url.searchParams.set("cursor", String(start + pageSize));
    if (start + pageSize < entries.length) response.setHeader("link", `<${url}>; rel="next"`);
    const page = entries.slice(start, start + pageSize).map(([path, bytes]) => {
      const oid = createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
      const lfs = { oid: createHash("sha256").update(bytes).digest("hex"), size: hub.listedSize ?? bytes.length };
      return { type: "file", path, oid, size: bytes.length, ...(isLarge(path) && { lfs }) };
    });
    response.end(JSON.stringify(page));
  }

  const hub: FakeHub = {
    url: urlOf(front),
    revision: "0123456789abcdef0123456789abcdef01234567",
    repos,
    requests: [],
    async close() {
      for (const server of [front, storage]) {
        server.close().closeAllConnections();
        await once(server, "close");
      }
    },
  };
  return hub;
}

function send(request: IncomingMessage, response: ServerResponse, bytes: Buffer): void {
  const [, from, to] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
  const part = bytes.subarray(Number(from ?? 0), to ? Number(to) + 1 : undefined);
  if (from) response.setHeader("content-range", `bytes ${from}-${Number(from) + part.length - 1}/${bytes.length}`);
  response.writeHead(from ? 206 : 200, { "content-length": part.length }).end(part);
}

async function listen(listener: RequestListener): Promise<Server> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  return server;
}

function urlOf(server: Server): string {
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
