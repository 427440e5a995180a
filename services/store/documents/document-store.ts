import type { Database, Dialect } from "../tables.ts";

export type DocumentStore = Record<never, never>;

export function documentStore(_db: Database, _dialect: Dialect): DocumentStore {
  return {};
}
