import type { CouncilState } from "../council/state.ts";
import type { AliasEntry } from "../guard/aliases.ts";
import type { Mode } from "../tools/gate.ts";
import type { JsonSchema, Sampling } from "../turn/model.ts";
import type { Passage } from "../workspace/library.ts";

/** The assistant's messages from `from` up to `to` may hold something of this document. An open one has no `to`. */
export type SourceSpan = { id: string; from: number; to?: number | undefined };

/** What an asker may ask of one turn. None of it permits more than the policy does. */
export type Wishes = {
  system?: string | undefined;
  maxTokens?: number | undefined;
  iterations?: number | undefined;
  /** Every consequence waits for a person. */
  hitl?: boolean | undefined;
  audit?: boolean | undefined;
  /** The question's first file is a device's answer, of which it was not confident. */
  partial?: boolean | undefined;
};

/** What it takes to go on with the last message, from the store alone. */
export type Work = {
  model: string;
  key: string | null;
  /** The clearance of the device that asked. */
  ceiling?: string | undefined;
  /** Those of the token that asked. */
  groups?: string[] | undefined;
  neverDegrade: boolean;
  /** The question matched an injection pattern. */
  suspectQuestion: boolean;
  iterations: number;
  /** Those bound before the first round-trip come first. Absent until that has been done. */
  passages?: Passage[] | undefined;
  prebound: number;
  wishes?: Wishes | undefined;
  /** A council's member: its role's prompt, the tools that its step allows, the asker's own words, and what to search documents for. */
  seat?: {
    prompt: string;
    tools: string[];
    task: string;
    query: string | null;
    schema?: JsonSchema | undefined;
    sampling: Sampling;
  };
  /** A model was shown only the start of a file, a tool's result or the notes. */
  cut?: boolean | undefined;
  /** Tools whose schemas a search has brought. */
  found: string[];
  /** Whether the session was tainted when the model made the calls that are still open. */
  taintedAtCall: boolean;
  /** A call with a consequence that has been let go, and has no result. */
  started?: string | undefined;
  decision?: string | undefined;
  /** How many parts there were at the last finished step. */
  steadyParts: number;
  /** Failures and crashes since then. */
  setbacks: number;
};

/** A receipt's id and its leaf hash. */
export type ChainLink = { id: string; hash: string };

export type SessionState = {
  /** It only rises. Null before the first turn. */
  label: string | null;
  tainted: boolean;
  sources: SourceSpan[];
  /** It stands for the messages before `through`, and was made for the message `madeAt`. */
  summary?: { text: string; through: number; madeAt: number } | undefined;
  aliases: AliasEntry[];
  lastId: string | null;
  /** The last turn that began, and the last receipt before it. */
  chain: { receipt: string | null; previous: ChainLink | null };
  work?: Work | undefined;
  council?: CouncilState;
};

export type Session = {
  id: string;
  principal: string;
  workspace: string;
  user: string;
  title: string | null;
  mode: Mode;
  model: string;
  /** `running` has an owner. `waiting` has none, and is taken up at `wakeAtMs`. */
  status: "idle" | "running" | "waiting";
  owner: string | null;
  wakeAtMs: number | null;
  /** Each commit names the one that it read, which fences out an owner that has been replaced. */
  revision: number;
  length: number;
  createdAtMs: number;
  updatedAtMs: number;
  state: SessionState;
};

/** Something that a person asked to have remembered, in one workspace. */
export type Note = { id: string; text: string; label: string; sources: string[]; createdAtMs: number };

export const noteLimits = { count: 50, chars: 1000 };

export function newState(): SessionState {
  return {
    label: null,
    tainted: false,
    sources: [],
    aliases: [],
    lastId: null,
    chain: { receipt: null, previous: null },
  };
}
