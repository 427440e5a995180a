import type { HumanDecision } from "../tools/decision.ts";
import type { SessionMessage } from "./parts.ts";
import type { ChainLink, Note, Session } from "./state.ts";

/** One step of a session, which is durable as a whole or not at all. */
export type SessionCommit = {
  /** Its `revision` is the one that was read. */
  session: Session;
  messages: SessionMessage[];
  /** A person is asked. Any other pending decision of the session is withdrawn either way. */
  decision?: HumanDecision | undefined;
  note?: Note | undefined;
};

/** All that a turn needs, whatever the length of the session. */
export type WorkingSet = {
  session: Session;
  /** From the end of the summary on. */
  messages: SessionMessage[];
  notes: Note[];
  /** The session's last receipt. */
  previous: ChainLink | null;
};

/** What an organisation's administrators last wrote. Null: they went back to the policy's text. */
export type InstructionsEdit = { text: string | null; changedAtMs: number };

export interface SessionPort {
  readInstructions(organization: string): Promise<InstructionsEdit | undefined>;
  /** Messages from `session.length` on are removed. False if another commit came first, or the session is gone. */
  commitSession(commit: SessionCommit): Promise<boolean>;
  findDecision(id: string): Promise<HumanDecision | undefined>;
  /** An approval of a wider scope than `once` that covers this call now. */
  findApproval(session: Pick<Session, "id" | "principal">, binding: string, nowMs: number): Promise<string | undefined>;
}
