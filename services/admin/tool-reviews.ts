/** A tool as an operator sees it. Only an `accepted` one can be called. */
export type ToolReview = {
  /** SERVER.TOOL. */
  name: string;
  state: "accepted" | "changed" | "new" | "gone" | "unusable";
  /** Of the definition that the server gives now; empty if it is gone or unusable. */
  digest: string;
  /** Each field that differs from what was accepted, as JSON; empty where the field is absent. */
  changes: { field: string; before: string; after: string }[];
  /** Why it is unusable. */
  problem: string;
};

/** `problem` says why the server could not be asked, and is empty if it could. */
export type ServerReview = { name: string; problem: string; tools: ToolReview[] };

/** What an operator may do about the tool servers. Both ask the servers anew, and throw a `Fault` to refuse. */
export interface ToolReviews {
  /** Every server, or the one of that name. */
  review(server: string | undefined, signal: AbortSignal): Promise<ServerReview[]>;
  /** Only if the definition still has this digest. `by` is the id of the operator's key. */
  accept(tool: { name: string; digest: string; by?: string | undefined }, signal: AbortSignal): Promise<void>;
}
