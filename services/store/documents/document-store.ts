import type { Access } from "../../../cells/documents/access.ts";
import type { Piece } from "../../../cells/documents/passages.ts";
import type { Database, Dialect } from "../tables.ts";
import { type Audience, audiencesOf } from "./audiences.ts";
import {
  type Listed,
  listDocuments,
  namesakes,
  piecesOf,
  readPassages,
  type Selection,
  type StoredPassage,
} from "./reading.ts";
import { type Hits, type Query, searchPassages } from "./searching.ts";
import { textIndexes } from "./text-index.ts";
import { putVectors, Sketches, type Unembedded, unembedded } from "./vectors.ts";
import { deleteDocument, type Form, putDocument, type StoredDocument } from "./writing.ts";

export interface DocumentStore {
  /** Adds a document, or replaces the revision before it. False if another change came first, or the principal `by` is erased. */
  putDocument(document: StoredDocument, forms: Form[], by?: string): Promise<boolean>;
  /** False if another change came first. */
  deleteDocument(id: string, revision: number): Promise<boolean>;
  /** Whoever may read them: for deciding on a change, and never to be shown. */
  documentsNamed(workspace: string, name: string): Promise<StoredDocument[]>;
  /** Whoever may read it: for filing a document anew. */
  piecesOfDocument(id: string): Promise<Piece[]>;
  /** In the order of their names. */
  listDocuments(access: Access, selection: Selection): Promise<Listed[]>;
  readPassages(access: Access, firstId: number, count: number): Promise<StoredPassage[]>;
  searchPassages(access: Access, query: Query): Promise<Hits>;
  audiencesOf(access: Access): Promise<Audience[]>;
  unembeddedPassages(audience: string, model: string, limit: number): Promise<Unembedded[]>;
  /** Passes over passages that have been deleted meanwhile. */
  putVectors(model: string, vectors: [id: number, vector: Float32Array][]): Promise<void>;
  /** Drops what this process holds in memory of any vector. */
  forgetSketches(): Promise<void>;
}

export function documentStore(db: Database, dialect: Dialect): DocumentStore {
  const finders = { db, index: textIndexes[dialect], sketches: new Sketches(db) };
  return {
    putDocument: (document, forms, by) => putDocument(db, dialect, document, forms, by),
    deleteDocument: (id, revision) => deleteDocument(db, dialect, id, revision),
    documentsNamed: (workspace, name) => namesakes(db, workspace, name),
    piecesOfDocument: (id) => piecesOf(db, id),
    listDocuments: (access, selection) => listDocuments(db, access, selection),
    readPassages: (access, firstId, count) => readPassages(db, access, firstId, count),
    searchPassages: (access, query) => searchPassages(finders, access, query),
    audiencesOf: (access) => audiencesOf(db, access),
    unembeddedPassages: (audience, model, limit) => unembedded(db, audience, model, limit),
    forgetSketches: async () => finders.sketches.clear(),
    putVectors: (model, vectors) => putVectors(db, model, vectors),
  };
}
