import type { Wishes } from "../../../cells/documents/keeping.ts";
import type { Principal } from "../../../cells/turn/turn.ts";
import type { Passage } from "../../../cells/workspace/library.ts";
import { welcome } from "../../../cells/workspace/welcome.ts";
import type { Composition } from "../../compose.ts";
import type { Listing } from "../../documents/listing.ts";
import type { Page } from "../../documents/open-library.ts";
import { tooLarge } from "../../gateway/read-body.ts";
import { reachCell, type Target } from "../chat/connect.ts";
import type { Call, Caller } from "../chat/over-http.ts";
import { homeElsewhere } from "../reach.ts";

/** A workspace's documents, wherever they are. A notice is thrown as a `Fault`. */
export type Desk = {
  put(name: string, wishes: Wishes, file: Uint8Array): Promise<Listing>;
  list(after: string | undefined): Promise<Page>;
  search(query: string, limit: number): Promise<Passage[]>;
  remove(name: string): Promise<unknown>;
  /** Resolves when it is safe to leave. */
  finish(): Promise<void>;
};

const pageSize = 1000;

export function withDesk(target: Target, use: (desk: Desk) => Promise<void>): Promise<void> {
  return reachCell(target, {
    overHttp: async (door) => use(remoteDesk((await import("../chat/over-http.ts")).callerOfHome(door))),
    inProcess: async (parts, principal) => use(await ownDesk(parts, principal)),
    elsewhere: homeElsewhere,
  });
}

function remoteDesk(caller: Caller): Desk {
  async function call<Result>(path: string, query: Record<string, string | undefined>, how: Call): Promise<Result> {
    const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
    return (await (await caller(`${path}?${new URLSearchParams(given)}`, how)).json()) as Result;
  }
  const pathOf = (name: string): string => `/documents/${encodeURIComponent(name)}`;
  return {
    put: (name, { label, readers }, body) =>
      call(pathOf(name), { label, readers: readers?.join() }, { method: "PUT", body }),
    list: (after) => call("/documents", { after, limit: String(pageSize) }, { method: "GET" }),
    search: async (q, limit) =>
      (await call<{ results: Passage[] }>("/search", { q, limit: String(limit) }, { method: "GET" })).results,
    remove: (name) => call(pathOf(name), {}, { method: "DELETE" }),
    async finish(): Promise<void> {},
  };
}

async function ownDesk({ get }: Composition, principal: Principal): Promise<Desk> {
  const { cell, documents, maxBodyBytes } = await get("gateway");
  const label = welcome(cell, principal, "keep").workspace.floor;
  const reader = { principal, key: null, label, signal: new AbortController().signal };
  return {
    put: (name, wishes, file) =>
      documents.put(reader, name, wishes, async () =>
        file.length > maxBodyBytes ? Promise.reject(tooLarge(maxBodyBytes)) : file,
      ),
    list: (after) => documents.list(principal, after, pageSize),
    search: (query, limit) => documents.search(reader, query, limit),
    remove: (name) => documents.remove(reader, name),
    finish: () => documents.embedded(),
  };
}
