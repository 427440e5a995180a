/** A refusal or failure as a caller sees it. `message` may quote the request, so only `code` is ever recorded. */
export type Notice = {
  code: NoticeCode;
  message: string;
  recovery: string;
  param?: string | undefined;
  /** Where a `wrong_cell` call belongs. */
  address?: string | undefined;
};

type Kind = { status: number; recovery: string; countedOnly?: true };

/** `countedOnly` notices get no receipt, so that a flood cannot fill the disk. */
const kinds = {
  invalid_request: { status: 400, recovery: "Correct the request and send it again." },
  context_length_exceeded: { status: 400, recovery: "Shorten the input, or choose a model with a longer context." },
  unsupported_attachment: { status: 400, recovery: "Remove the attachment, or choose a model that accepts it." },
  too_large: { status: 413, recovery: "Send less in one request." },
  unauthenticated: {
    status: 401,
    recovery: "Send a valid key as `Authorization: Bearer KEY`. An operator makes one with `cloister key create`.",
    countedOnly: true,
  },
  forbidden: { status: 403, recovery: "Ask an owner of the workspace for access." },
  ai_off: { status: 403, recovery: "Ask an operator to set a tier on both the cell and the workspace." },
  classification_refused: { status: 403, recovery: "Use a cell and an account that are cleared for this label." },
  not_found: { status: 404, recovery: "Check the address. GET /openapi.json lists what this cell serves." },
  model_not_found: { status: 404, recovery: "Choose a model from GET /v1/models, or `auto`." },
  stale_delta: { status: 409, recovery: "Read the session again, and send the id of its last message as `after`." },
  reconnect_failed: { status: 409, recovery: "Read the session again: it holds all that was committed." },
  wrong_cell: { status: 421, recovery: "Send it to a cell inside the workspace's pin." },
  rate_limited: { status: 429, recovery: "Wait, then try again.", countedOnly: true },
  usage_limit: { status: 429, recovery: "Wait for the budget's next period, or ask an operator to raise it." },
  internal: { status: 500, recovery: "Try again. If it goes on, ask an operator to read the cell's log." },
  model_unavailable: { status: 503, recovery: "Try again shortly, or choose another model." },
  residency_unsatisfiable: { status: 503, recovery: "Use a cell in one of the workspace's regions." },
  overloaded: { status: 503, recovery: "Wait a moment, then try again.", countedOnly: true },
} as const satisfies Record<string, Kind>;

export type NoticeCode = keyof typeof kinds;

export const noticeCodes = Object.keys(kinds) as NoticeCode[];

export const noticeKinds: Record<NoticeCode, Kind> = kinds;

export function notice(code: NoticeCode, message: string, more?: { param?: string; recovery?: string }): Notice {
  return { code, message, recovery: kinds[code].recovery, ...more };
}

/** A notice that is thrown, by a port or by code too deep to return one. */
export class Fault extends Error {
  readonly notice: Notice;
  /** Another model must not be tried, since its answer would hide this. */
  readonly final: boolean;

  constructor(thrown: Notice, options?: ErrorOptions & { final?: boolean }) {
    super(thrown.message, options);
    this.name = "Fault";
    this.notice = thrown;
    this.final = options?.final ?? false;
  }
}

/** The message of an unexpected error may hold content or paths, so it never reaches a caller. */
export function noticeOf(error: unknown): Notice {
  return error instanceof Fault ? error.notice : notice("internal", "The cell failed while handling this request.");
}
