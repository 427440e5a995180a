/** Why a request has no result. The message is the cell's own words, and follows "The tool server NAME". */
export class Trouble extends Error {
  readonly kind: "not_sent" | "refused" | "lost" | "timeout" | "aborted";
  /** What the server said as it refused. It is content. */
  readonly said: string | undefined;

  constructor(kind: Trouble["kind"], message: string, said?: string) {
    super(message);
    this.kind = kind;
    this.said = said;
  }
}

/** An error's message may quote the server or hold its address, so only its code is kept. */
export function codeOf(error: unknown): string {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === "string" && /^\w{1,48}$/.test(code) ? code : "unknown";
}
