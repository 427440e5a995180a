import type { FinishReason, ModelEvent } from "../../../cells/turn/model.ts";

/** What prompting needs to know of a loaded model. */
export type ModelTraits = {
  architecture: string;
  name: string;
  chatTemplate: string | undefined;
  bosText: string;
  eosText: string;
  /** The `profile` of cell.yaml; absent means detect. */
  profile: string | undefined;
};

/** Control tokens are recognised only in `trusted` text, which comes from the template and never from a caller. */
export type Segment = { text: string; trusted: boolean };

export type Step = {
  events: ModelEvent[];
  /** Text to add to the context as if the model had written it. It is not passed back to `read`. */
  inject?: Segment[];
  /** GBNF that holds from the next token on; null lifts the grammar, and absent keeps it. */
  grammar?: string | null;
  /** The answer is over; the engine calls `end` next. */
  done?: boolean;
};

/** One answer: the prompt to evaluate, and the reader that steers generation and turns its text into events. */
export interface Completion {
  readonly prompt: Segment[];
  /** How many leading segments hold only the system prompt, whose evaluation principals may share. */
  readonly sharedSegments: number;
  /** GBNF that holds from the first token. */
  readonly grammar: string | undefined;
  /** The temperature to use when the caller set none, in place of the model's default. */
  readonly temperature?: number | undefined;
  /** Takes each token's text, in whole characters and with control tokens spelt out. Stop sequences end it here. */
  read(text: string): Step;
  /** Releases what was held back. The last event is `finish`. */
  end(cause: Extract<FinishReason, "stop" | "length">): ModelEvent[];
}
