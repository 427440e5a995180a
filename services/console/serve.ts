import { readFile } from "node:fs/promises";
import { fastifyStatic } from "@fastify/static";
import type { FastifyInstance } from "fastify";
import type { CellConfig } from "../config/cell-schema.ts";
import { originOf } from "../signin/site.ts";
import { consoleFolder, consolePage } from "./files.ts";
import { plainPage, safetyHeaders, sendPage } from "./pages.ts";

const notBuilt = plainPage(
  "The console is not built",
  "The API works without it. To build it, run npm install and npm run build in Cloister's folder.",
);

/** The app does its own routing, so every address that a browser opens gets the one page. */
export function serveConsole(app: FastifyInstance, http: CellConfig["http"]): void {
  app.register(fastifyStatic, {
    root: consoleFolder,
    serve: false,
    preCompressed: true,
    dotfiles: "ignore",
    suppressWarning: true,
  });
  app.get<{ Params: { "*": string } }>("/*", async (request, reply) => {
    const path = request.params["*"];
    const isPage = !path.startsWith("assets/") && (path === "" || request.headers.accept?.includes("text/html"));
    const isFile = /^(assets\/)?\w[\w.-]*\.(?!html)\w+$/.test(path);
    if (/^(v1|auth)(\/|$)/.test(path) || !(isPage || isFile)) return reply.callNotFound();
    originOf(http, request);
    if (!isPage) {
      const hashed = path.startsWith("assets/");
      reply.headers({ ...safetyHeaders, "content-security-policy": "default-src 'self'; frame-ancestors 'none'" });
      return reply.sendFile(path, hashed ? { maxAge: "1y", immutable: true } : {});
    }
    const page = await readFile(consolePage, "utf8").catch(() => undefined);
    return sendPage(reply.code(page ? 200 : 503), page ?? notBuilt);
  });
}
