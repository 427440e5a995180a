import type { Database } from "../tables.ts";
import {
  countPendingDecisions,
  findApproval,
  findDecision,
  listDecisions,
  settleDecision,
  withdrawApproval,
} from "./decisions.ts";
import { listRatings, rateMessage, readMessages } from "./messages.ts";
import { addNote, deleteNote, listNotes } from "./notes.ts";
import {
  commitSession,
  configureSession,
  createSession,
  deleteSession,
  dueSessions,
  findSession,
  listSessions,
  missingSessions,
  oldSessions,
  readWorkingSet,
} from "./sessions.ts";

const operations = {
  createSession,
  findSession,
  readWorkingSet,
  commitSession,
  configureSession,
  listSessions,
  deleteSession,
  dueSessions,
  oldSessions,
  missingSessions,
  readMessages,
  rateMessage,
  listRatings,
  findDecision,
  listDecisions,
  countPendingDecisions,
  settleDecision,
  withdrawApproval,
  findApproval,
  listNotes,
  addNote,
  deleteNote,
};

export type SessionStore = {
  [Name in keyof typeof operations]: (typeof operations)[Name] extends (
    db: Database,
    ...rest: infer Rest
  ) => infer Result
    ? (...rest: Rest) => Result
    : never;
};

export function sessionStore(db: Database): SessionStore {
  const bound = Object.entries(operations).map(([name, operation]) => [
    name,
    (operation as (db: Database) => unknown).bind(undefined, db),
  ]);
  return Object.fromEntries(bound);
}
