import type { SessionMessage } from "../session/parts.ts";
import type { Session } from "../session/state.ts";
import type { HumanDecision } from "../tools/decision.ts";
import type { Notice } from "../turn/notice.ts";
import type { CallHead } from "./floor.ts";
import type { Council } from "./phase.ts";
import type { Conclusion } from "./workflow.ts";

export const runStatuses = ["queued", "running", "waiting", "completed", "declined", "failed", "cancelled"] as const;

export const councilPrefix = "council/";

/** A call that has begun. `saved` is its last finished step, and `asks` a decision that no person has been shown yet. */
export type OpenCall = CallHead & {
  saved?: { session: Session; answer: SessionMessage } | undefined;
  asks?: HumanDecision | undefined;
};

/** A run is a session: its first message is the task, and each later one a member's finished call. */
export type CouncilState = Omit<Council, "task"> & {
  name: string;
  /** Of the stored definition and of its team. Null for one that ships, or came with the request. */
  version: number | null;
  teamVersion: number | null;
  status: (typeof runStatuses)[number];
  hasFiles: boolean;
  key: string | null;
  /** The clearance of the device that asked. */
  ceiling?: string | undefined;
  /** Those of the token that asked. */
  groups?: string[] | undefined;
  agent?: string | undefined;
  /** A model wrote the task, so nothing in it counts as typed by the asker. The sources from 0 on are the task's. */
  delegated?: boolean | undefined;
  queue: CallHead[];
  open: Record<string, OpenCall>;
  /** From a checkpoint's key to its decision. */
  asked: Record<string, string>;
  decision?: string | undefined;
  /** Of each turn that a member began. */
  receipts: string[];
  /** Crashes since the last finished call. */
  setbacks: number;
  conclusion?: Conclusion | undefined;
  notice?: Notice | undefined;
  receipt?: string | undefined;
};

export type CouncilSession = Session & { state: { council: CouncilState } };

export function isCouncil(session: Session | undefined): session is CouncilSession {
  return session?.state.council !== undefined;
}
