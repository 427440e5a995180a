import type { FastifyRequest } from "fastify";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { parseListen } from "../config/listen.ts";
import { onLoopback } from "../config/provider-schema.ts";

type Http = CellConfig["http"];

/** The origin that a browser sees. It throws for a name that someone else's DNS may have pointed here. */
export function originOf(http: Http, { headers: { host = "" }, socket }: FastifyRequest): string {
  const published = http.publicUrl === undefined ? undefined : new URL(http.publicUrl);
  const asked = /^[\w.:[\]-]+$/.test(host) ? URL.parse(`${http.tls ? "https" : "http"}://${host}`) : null;
  if (published && asked?.hostname === published.hostname) return published.origin;
  const own = [parseListen(http.listen)?.host.toLowerCase(), socket.localAddress?.replace(/^::ffff:/, "")];
  if (asked && (onLoopback(asked.href) || own.includes(asked.hostname.replace(/^\[|\]$/g, "")))) return asked.origin;
  const recovery = "Use the cell's own address, or set http.publicUrl in cell.yaml to this one.";
  throw new Fault(notice("forbidden", "The console is not served under this host name.", { recovery }));
}

/** No other origin can set the header, since the cell answers no preflight. */
export function requireOwnPage(http: Http, request: FastifyRequest): void {
  const own = originOf(http, request);
  const { origin = own, "sec-fetch-site": site = "same-origin", "x-cloister-csrf": csrf } = request.headers;
  const published = http.publicUrl && new URL(http.publicUrl).origin;
  if (csrf === "1" && site === "same-origin" && (origin === own || origin === published)) return;
  const recovery = "Send `x-cloister-csrf: 1` from the console's own origin, or use a key.";
  throw new Fault(notice("forbidden", "Only the console's own pages may sign in or use a sign-in.", { recovery }));
}
