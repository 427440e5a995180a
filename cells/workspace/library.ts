import type { Who } from "../turn/site.ts";
import type { Principal } from "../turn/turn.ts";

/** A piece of a document as this reader may see it: in a clean room, another party's is already aliased. */
export type Passage = {
  /** Stays the same when the document is replaced, and is never used again once it is deleted. */
  documentId: string;
  document: string;
  label: string;
  /** Its place in the document, from 1. */
  number: number;
  page?: number | undefined;
  text: string;
};

/** `label` is that of the query's own text. */
export type Reader = { principal: Principal; key: string | null; label: string; signal: AbortSignal };

/** A workspace's documents. Each call reads with the asker's access, under the policy as it is now. */
export interface Library {
  search(reader: Reader, query: string, limit: number): Promise<Passage[]>;
  /** The passages worth showing a model beside this message, best first. Often there is none. */
  relevant(reader: Reader, message: string, limit: number): Promise<Passage[]>;
  /** Up to `limit` passages from the number `from`. Nothing if there is no such document for this reader. */
  read(
    reader: Reader,
    document: string,
    from: number,
    limit: number,
  ): Promise<{ passages: Passage[]; total: number } | undefined>;
  /** Those of these documents that the asker may read now, each with its label. */
  readable(who: Who, documentIds: string[]): Promise<Map<string, string>>;
}
