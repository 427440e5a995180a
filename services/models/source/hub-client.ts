import pRetry from "p-retry";
import { EnvHttpProxyAgent, fetch, type Response } from "undici";
import { UsageError } from "../../config/usage-error.ts";

/** The hub could not be reached, refused, or sent something else than it promised. */
export class HubError extends Error {
  constructor(
    message: string,
    /** Whether asking again at once might help. */
    readonly transient: boolean,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export type HubClient = {
  endpoint: string;
  /** For the API, whose answers are read whole and so are limited in size. Throws unless the status is 2xx. */
  ask(url: string): Promise<Response>;
  /** For a file, from `offset` on. Throws unless the status is 2xx. */
  stream(url: string, offset: number): Promise<Response>;
  /** Repeats `attempt` on transient faults. Attempts during which `advanced` turns true are not counted. */
  persist<T>(attempt: () => Promise<T>, advanced?: () => boolean): Promise<T>;
  close(): Promise<void>;
};

const maxAnswerBytes = 16 << 20;
/** Long, because a mirror may fetch a whole file before it sends the first byte. */
const fileSilenceMs = 300_000;
const answerSilenceMs = 30_000;

export function createHubClient(repo: string, env: NodeJS.ProcessEnv, signal: AbortSignal | undefined): HubClient {
  const endpoint = endpointOf(env);
  const token = tokenOf(env);
  const proxies = {
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? "",
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
    noProxy: env.no_proxy ?? env.NO_PROXY ?? "",
  };
  const answers = new EnvHttpProxyAgent({
    ...proxies,
    maxResponseSize: maxAnswerBytes,
    headersTimeout: answerSilenceMs,
    bodyTimeout: answerSilenceMs,
  });
  const files = new EnvHttpProxyAgent({ ...proxies, headersTimeout: fileSilenceMs, bodyTimeout: answerSilenceMs * 2 });

  async function get(url: string, dispatcher: EnvHttpProxyAgent, headers: Record<string, string>): Promise<Response> {
    // This covers the next page of a listing; `fetch` itself drops the header when a redirect leaves the origin.
    if (token && new URL(url).origin === new URL(endpoint).origin) headers.authorization = `Bearer ${token}`;
    const response = await fetch(url, { dispatcher, headers, signal: signal ?? null });
    if (response.ok) return response;
    await response.body?.cancel();
    const { status } = response;
    const message = `${endpoint} answered ${status} for ${repo}. ${advice(status, token !== undefined)}`;
    throw new HubError(message, status >= 500 || status === 408 || status === 429);
  }

  // `fetch` reports every network fault, before or during the body, as a TypeError with a cause.
  function explain(error: unknown): never {
    if (!(error instanceof TypeError && error.cause instanceof Error)) throw error;
    const reason = error.cause.message || (error.cause as NodeJS.ErrnoException).code;
    const message = `The connection to ${endpoint} failed (${reason}). Run the command again to resume.`;
    throw new HubError(message, true, { cause: error });
  }

  return {
    endpoint,
    ask: (url: string): Promise<Response> => get(url, answers, { accept: "application/json" }),
    stream: (url: string, offset: number): Promise<Response> =>
      get(url, files, { "accept-encoding": "identity", ...(offset > 0 && { range: `bytes=${offset}-` }) }),
    persist: <T>(attempt: () => Promise<T>, advanced?: () => boolean): Promise<T> =>
      pRetry(() => attempt().catch(explain), {
        retries: 3,
        minTimeout: 250,
        signal,
        shouldRetry: ({ error }) => error instanceof HubError && error.transient,
        shouldConsumeRetry: () => !advanced?.(),
      }),
    async close(): Promise<void> {
      await Promise.all([answers.destroy(), files.destroy()]);
    },
  };
}

function advice(status: number, hasToken: boolean): string {
  if (status === 404) return "No such repository, revision or file exists.";
  if (status !== 401 && status !== 403) return "Try again later.";
  return hasToken
    ? "Check the name, that HF_TOKEN is valid, and that its account has accepted the model's terms."
    : "Check the name. A private or gated model needs HF_TOKEN.";
}

function endpointOf(env: NodeJS.ProcessEnv): string {
  const text = env.HF_ENDPOINT || "https://huggingface.co";
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new UsageError("HF_ENDPOINT has to be an http or https URL without a user name or password.");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** Checked here because the error for a bad header value would quote the token. */
function tokenOf(env: NodeJS.ProcessEnv): string | undefined {
  const token = env.HF_TOKEN?.trim() || undefined;
  if (token && !/^[!-~]{1,4096}$/.test(token)) throw new UsageError("HF_TOKEN holds characters that no token has.");
  return token;
}
