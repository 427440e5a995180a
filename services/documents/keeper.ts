import { setTimeout as sleep } from "node:timers/promises";
import { type Asker, accessOf, readsRaw } from "../../cells/documents/access.ts";
import {
  checkedName,
  mayKeep,
  meantBy,
  noSuchDocument,
  notYours,
  sharingFor,
  type Wishes,
  withinCeiling,
} from "../../cells/documents/keeping.ts";
import { higher } from "../../cells/policy/labels.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Reader } from "../../cells/workspace/library.ts";
import { audienceId } from "../store/documents/audiences.ts";
import type { StoredDocument } from "../store/documents/writing.ts";
import type { Store } from "../store/store.ts";
import { askerOf } from "./asker.ts";
import type { Embedder } from "./embedder.ts";
import { formsOf, labelOfTexts } from "./forms.ts";
import { type Listing, listingOf } from "./listing.ts";
import type { Parsed } from "./parse/parse.ts";
import type { Parser } from "./parse/parser.ts";

export type Keeper = {
  /** `file` is called only once the upload is allowed. The document is searchable when this resolves. */
  put(reader: Reader, name: string, wishes: Wishes, file: () => Promise<Uint8Array>): Promise<Listing>;
  change(reader: Reader, name: string, wishes: Wishes): Promise<Listing>;
  remove(reader: Reader, name: string): Promise<void>;
};

type Parts = { cell: Cell; store: Store; parser: Parser; embedder: Embedder; aliasKey: Uint8Array };

type Content = Parsed & { bytes: number };

/** A short document has its vectors by then. A long one gets the rest afterwards. */
const vectorWaitMs = 2000;

const maxTries = 8;

export function keeperOf(parts: Parts): Keeper {
  const { cell, store, parser, embedder } = parts;

  /** Decides on a change and makes it, from the start again if another change or another policy came between. */
  async function settle<Result>(
    { principal }: Reader,
    name: string,
    purpose: "assist" | "keep",
    attempt: (asker: Asker, existing: StoredDocument | undefined) => Promise<Result | false>,
  ): Promise<Result> {
    for (let tries = 0; tries < maxTries; tries++) {
      const asker = askerOf(cell, principal, purpose);
      const result = await attempt(asker, meantBy(asker, await store.documentsNamed(principal.workspace, name)));
      if (result !== false) return result;
    }
    throw new Fault(notice("overloaded", "Others keep changing this document."));
  }

  async function file(
    reader: Reader,
    asker: Asker,
    { name, wishes, existing }: { name: string; wishes: Wishes; existing: StoredDocument | undefined },
    { format, bytes, pieces }: Content,
  ): Promise<Listing | false> {
    const sharing = sharingFor(asker, wishes, existing);
    const atLeast = withinCeiling(asker, higher(asker.policy.labels, sharing.label, reader.label), "The label");
    const marked = await labelOfTexts(cell, asker, [name, ...pieces.map(({ text }) => text)], atLeast);
    const label = withinCeiling(asker, marked, "By its markings or the values in it, the document");
    const workspace = asker.workspace.id;
    const history = { id: existing?.id ?? cell.newId(), revision: (existing?.revision ?? 0) + 1 };
    const document = { ...sharing, ...history, label, workspace, name, format, bytes, updatedAtMs: cell.nowMs() };
    const forms = await formsOf(parts, asker, document, pieces);
    reader.signal.throwIfAborted();
    if (cell.policy() !== asker.policy || !(await store.putDocument(document, forms, reader.principal.id)))
      return false;
    const shelves = forms.map(({ keys }) => ({ id: audienceId(workspace, label, document.uploader, keys), label }));
    await Promise.race([embedder.fill(reader, shelves), sleep(vectorWaitMs, undefined, { ref: false })]);
    return listingOf(asker.workspace, { ...document, aliased: false, passages: pieces.length });
  }

  /** Only someone who can see the document is told that it is not theirs. */
  async function refusal(asker: Asker, name: string): Promise<Fault> {
    const [seen] = await store.listDocuments(accessOf(asker), { name, limit: 1 });
    return seen ? notYours() : noSuchDocument();
  }

  return {
    async put(reader, written, wishes, read): Promise<Listing> {
      const name = checkedName(written);
      await settle(reader, name, "assist", async (asker, existing) => sharingFor(asker, wishes, existing));
      const bytes = await read();
      const content = { ...(await parser.parse({ name, bytes }, reader.signal)), bytes: bytes.length };
      return settle(reader, name, "assist", (asker, existing) =>
        file(reader, asker, { name, wishes, existing }, content),
      );
    },
    async change(reader, written, wishes): Promise<Listing> {
      const name = checkedName(written);
      return settle(reader, name, "keep", async (asker, existing) => {
        if (!existing || !readsRaw(asker, existing)) throw await refusal(asker, name);
        if (!mayKeep(asker, existing)) throw notYours();
        const content = { ...existing, pieces: await store.piecesOfDocument(existing.id) };
        return file(reader, asker, { name, wishes, existing }, content);
      });
    },
    async remove(reader, written): Promise<void> {
      const name = checkedName(written);
      await settle(reader, name, "keep", async (asker, existing) => {
        if (!existing || !mayKeep(asker, existing)) throw await refusal(asker, name);
        return store.deleteDocument(existing.id, existing.revision);
      });
    },
  };
}
