import type { Wishes } from "../../../cells/documents/keeping.ts";
import type { Passage } from "../../../cells/workspace/library.ts";
import type { Listing } from "../../documents/listing.ts";
import type { Page } from "../../documents/open-library.ts";
import type { Call, Caller } from "../chat/over-http.ts";
import type { Target } from "../connect.ts";
import { withCaller } from "../reach.ts";

/** A workspace's documents, wherever they are. A notice is thrown as a `Fault`. */
type Desk = {
  put(name: string, wishes: Wishes, file: Uint8Array): Promise<Listing>;
  list(after: string | undefined): Promise<Page>;
  search(query: string, limit: number): Promise<Passage[]>;
  remove(name: string): Promise<unknown>;
};

const pageSize = 1000;

export function withDesk(target: Target, use: (desk: Desk) => Promise<void>): Promise<void> {
  return withCaller(target, async (call, embedded, own) => {
    await use(deskOf(call));
    // A serving cell goes on making vectors after it has answered, and this process would not.
    if (embedded) await (await own?.parts.get("documents"))?.embedded();
  });
}

function deskOf(caller: Caller): Desk {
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
  };
}
