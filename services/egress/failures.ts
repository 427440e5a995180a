import { Fault, notice } from "../../cells/turn/notice.ts";

/** A failure that is the provider's own. Only these count against its circuit. */
export class Outage extends Fault {
  /** The same call may well work in a moment. */
  readonly brief: boolean;
  readonly retryAfterMs: number | undefined;

  constructor(what: string, more?: { brief: boolean; retryAfterMs?: number | undefined }) {
    super(notice("model_unavailable", `The provider ${what}.`));
    this.brief = more?.brief ?? false;
    this.retryAfterMs = more?.retryAfterMs;
  }
}

export function cannotHonour(param: string, why = "is not supported by this model's provider"): Fault {
  return new Fault(notice("invalid_request", `\`${param}\` ${why}.`, { param }), { final: true });
}

export function cannotAttach(what: string): Fault {
  return new Fault(notice("unsupported_attachment", `This model's provider does not take ${what}.`), { final: true });
}

/** An error from reading an answer may quote it, so it is not kept, not even as a cause. */
export function unreadable(error?: unknown): Fault {
  return error instanceof Fault ? error : new Outage("sent an answer that could not be read");
}

export function connectionFailure(error: Error & { code?: unknown }): Outage {
  const code = typeof error.code === "string" && /^\w{1,48}$/.test(error.code) ? error.code : "unknown";
  const timedOut = /TIME(D)?OUT/.test(code);
  return new Outage(`${timedOut ? "timed out" : "connection failed"} (${code})`, { brief: !timedOut });
}

export type Headers = Record<string, string | string[] | undefined>;

export function isRejection(status: number): boolean {
  return status >= 400 && status < 500 && status !== 408 && status !== 429;
}

export function outageOf(status: number, headers: Headers): Outage {
  if (status < 400) return new Outage(`answered with a redirect (${status}), which is never followed`);
  return new Outage(`answered with status ${status}`, { brief: true, retryAfterMs: retryAfterMs(headers) });
}

function retryAfterMs({ "retry-after": after, "retry-after-ms": exact }: Headers): number | undefined {
  if (typeof exact === "string" && Number(exact) >= 0) return Number(exact);
  if (typeof after !== "string") return undefined;
  const ms = Number(after) >= 0 ? Number(after) * 1000 : Date.parse(after) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

const maxMessageChars = 500;
const tooLong =
  /context[ _](length|window|size|limit)|prompt is too long|maximum model length|exceeds the maximum number of tokens|too many tokens/i;
const badKey = /api[ _-]?key/i;
const unknownModel = /model_not_found|invalid[ _]model|DeploymentNotFound/i;

/** What a provider says about a key or an account is for the operator, and never reaches a caller. */
export function rejectionOf(status: number, body: string, key: string | undefined): Fault {
  const ours = (message: string, setting: string): Fault => {
    const recovery = `Ask an operator to check ${setting}, or choose another model.`;
    return new Fault(notice("model_unavailable", `${message} (status ${status}).`, { recovery }), { final: true });
  };
  const { message, code } = explanationIn(body);
  const said = `${code} ${message}`;
  if ([401, 402, 403, 407].includes(status) || badKey.test(said)) {
    return ours("The provider rejected this cell's key or account", "the provider's key");
  }
  if (status === 404 || status === 405 || unknownModel.test(said)) {
    return ours("The provider does not know this model", "the model's id and the provider's url");
  }
  const quoted = (key ? message.replaceAll(key, "[key]") : message).slice(0, maxMessageChars);
  const text = `The provider rejected the request (status ${status})${quoted ? `: ${quoted}` : "."}`;
  return new Fault(notice(tooLong.test(said) ? "context_length_exceeded" : "invalid_request", text), { final: true });
}

/** Gemini wraps its error in an array, Ollama's may be a string, and Mistral's and vLLM's may be at the top. */
function explanationIn(body: string): { message: string; code: string } {
  try {
    const [top] = [JSON.parse(body)].flat();
    const error = top.error ?? top;
    const message = typeof error === "string" ? error : (error.message ?? error.detail ?? "");
    return {
      message: typeof message === "string" ? message : JSON.stringify(message),
      code: `${error.code ?? ""} ${error.type ?? ""}`,
    };
  } catch {
    return { message: "", code: "" };
  }
}
