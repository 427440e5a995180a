import type { Entry, Known } from "../../../cells/knowledge/entry.ts";
import { isErased } from "../erase/tombstones.ts";
import type { Log, LoggedAction } from "../log.ts";
import type { Database } from "../tables.ts";
import { type EntryAccess, type Filter, listEntries, type Page, readEntries } from "./reading.ts";
import { type Shortlist, shortlist } from "./searching.ts";
import { addEntry, changeEntry, deleteEntry } from "./writing.ts";

export interface KnowledgeStore {
  /** `origins` are the documents and entries that it is derived from, and `by` is a principal. */
  addEntry(entry: Entry, origins: string[], by: string): ReturnType<typeof addEntry>;
  /** The change and its leaf commit together. False if another change came first, or the principal `by` is erased. */
  decideEntry(entry: Entry, action: LoggedAction, by: string): Promise<boolean>;
  deleteEntry(id: string, action: LoggedAction): Promise<boolean>;
  readEntries(access: EntryAccess, ids: string[]): Promise<Known[]>;
  listEntries(access: EntryAccess, page: Page): Promise<Known[]>;
  shortlistEntries(access: EntryAccess, terms: string[], filter: Filter): Promise<Shortlist>;
}

export function knowledgeStore(db: Database, log: Log): KnowledgeStore {
  async function logged<Result>(
    work: (transaction: Database) => Promise<Result>,
    action?: LoggedAction,
  ): Promise<Result> {
    let result: Result | undefined;
    await log.commit(db, async (transaction) => {
      result = await work(transaction);
      return result && action ? [log.actionLeaf(action)] : [];
    });
    return result as Result;
  }
  return {
    addEntry: (entry, origins, by) => logged((transaction) => addEntry(transaction, entry, origins, by)),
    decideEntry: (entry, action, by) =>
      logged(async (transaction) => !(await isErased(transaction, by)) && changeEntry(transaction, entry), action),
    deleteEntry: (id, action) => logged((transaction) => deleteEntry(transaction, id), action),
    readEntries: (access, ids) => readEntries(db, access, ids, {}),
    listEntries: (access, page) => listEntries(db, access, page),
    shortlistEntries: (access, terms, filter) => shortlist(db, access, terms, filter),
  };
}
