/** What a model's raw text means. `tool_arguments` belong to the latest `tool_call`; the caller assigns ids. */
export type Reading =
  { type: "text" | "thinking" | "tool_arguments"; text: string } | { type: "tool_call"; name: string };

/** Reads one answer. Any split of the same text gives the same readings, once neighbours of a kind are joined. */
export interface Reader {
  read(text: string): Reading[];
  /** Releases what was held back. */
  end(): Reading[];
  /** What the next text would be. `header` is protocol between two parts. */
  readonly place: "text" | "thinking" | "tool_arguments" | "header";
}

export type Profile = {
  /** The markers around thinking, where the protocol has any. */
  thinking?: { open: string; close: string };
  /** `thinking` says that the prompt opened the model's thinking, so that only its end will arrive. */
  reader(start?: { thinking: boolean }): Reader;
};
