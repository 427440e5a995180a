import type { Logger } from "pino";
import { accessOf } from "../../cells/documents/access.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import type { Library, Passage } from "../../cells/workspace/library.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { derivedKey } from "../keys/signing-keys.ts";
import type { Store } from "../store/store.ts";
import { askerOf } from "./asker.ts";
import { Embedder } from "./embedder.ts";
import { finderOfPassages, shown } from "./finding.ts";
import { type Keeper, keeperOf } from "./keeper.ts";
import { type Listing, listingOf } from "./listing.ts";
import { Parser } from "./parse/parser.ts";

export type LibraryParts = { config: CellConfig; cell: Cell; store: Store; logger: Logger };

/** `next` is the `after` of the following page. */
export type Page = { documents: Listing[]; next: string | null };

export type Documents = Library &
  Keeper & {
    list(principal: Principal, after: string | undefined, limit: number): Promise<Page>;
    /** Resolves when the vectors that are under way have been made. */
    embedded(): Promise<void>;
    close(): Promise<void>;
  };

const idsAtOnce = 500;

export async function openLibrary({ config, cell, store, logger }: LibraryParts): Promise<Documents> {
  const aliasKey = await derivedKey(config, "cloister clean room aliases");
  const [parser, embedder] = [new Parser(), new Embedder({ cell, store, logger })];
  return {
    ...keeperOf({ cell, store, parser, embedder, aliasKey }),
    ...finderOfPassages({ cell, store, embedder }),
    async read(reader, name, from, limit): Promise<{ passages: Passage[]; total: number } | undefined> {
      const access = accessOf(askerOf(cell, reader.principal, "keep"));
      const [found] = await store.listDocuments(access, { name: name.normalize("NFC"), limit: 1 });
      if (!found) return undefined;
      const skipped = Math.max(0, from - 1);
      const passages = await store.readPassages(
        access,
        found.first + skipped,
        Math.min(limit, found.passages - skipped),
      );
      return { passages: passages.map((passage) => shown(cell, reader, passage)), total: found.passages };
    },
    async readable(principal, documentIds): Promise<Map<string, string>> {
      const labels = new Map<string, string>();
      for (let at = 0; at < documentIds.length; at += idsAtOnce) {
        const selection = { ids: documentIds.slice(at, at + idsAtOnce), limit: idsAtOnce };
        const found = await store.listDocuments(accessOf(askerOf(cell, principal, "keep")), selection);
        for (const { id, label } of found) labels.set(id, label);
      }
      return labels;
    },
    async list(principal, after, limit): Promise<Page> {
      const asker = askerOf(cell, principal, "keep");
      const found = await store.listDocuments(accessOf(asker), { after, limit: limit + 1 });
      const documents = found.slice(0, limit).map((each) => listingOf(asker.workspace, each));
      return { documents, next: found.length > limit ? (documents.at(-1)?.name ?? null) : null };
    },
    embedded: () => embedder.idle(),
    async close(): Promise<void> {
      await Promise.all([parser.close(), embedder.close()]);
    },
  };
}
