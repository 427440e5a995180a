import type { Dispatcher } from "undici";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { OidcConfig } from "../../config/oidc-schema.ts";
import { onLoopback } from "../../config/provider-schema.ts";
import { connectionsTo, type Env } from "../connections.ts";
import { codeOf } from "../mcp/trouble.ts";

const timeoutMs = 10_000;
const maxAnswerBytes = 2 ** 20;

type Sent = { method: string; headers: Headers | Record<string, string>; body?: unknown };

export function providerFault(what: string): Fault {
  const recovery = "Try again shortly, or ask an operator to check `oidc` in cell.yaml.";
  return new Fault(notice("overloaded", `The identity provider ${what}.`, { recovery }));
}

/** Reaches the issuer, and the addresses that its discovery document gives. It follows no redirect. */
export class ProviderConnections {
  readonly #config: OidcConfig;
  readonly #env: Env;
  readonly #pools = new Map<string, Promise<Dispatcher>>();

  constructor(config: OidcConfig, env: Env) {
    this.#config = config;
    this.#env = env;
  }

  readonly fetch = async (url: string, { method, headers, body }: Sent): Promise<Response> => {
    const { origin, pathname, search } = new URL(url);
    if (onLoopback(url) ? !onLoopback(this.#config.issuer) : !origin.startsWith("https:"))
      throw providerFault("names an address that is on loopback, or not https");
    const pool = await this.#poolOf(origin);
    try {
      const answer = await pool.request({
        origin,
        path: pathname + search,
        method,
        headers: { ...Object.fromEntries(new Headers(headers)), "user-agent": "cloister" },
        body: body ? String(body) : null,
        signal: AbortSignal.timeout(timeoutMs),
      });
      const type = String(answer.headers["content-type"]);
      return new Response(await whole(answer.body), { status: answer.statusCode, headers: { "content-type": type } });
    } catch (error) {
      throw error instanceof Fault ? error : providerFault(`could not be reached (${codeOf(error)})`);
    }
  };

  async close(): Promise<void> {
    await Promise.allSettled([...this.#pools.values()].map(async (pool) => (await pool).destroy()));
  }

  #poolOf(url: string): Promise<Dispatcher> {
    const { caFile } = this.#config;
    const destination = { name: "oidc", url, selfHosted: false, caFile, timeouts: { connectMs: timeoutMs } };
    const pool = this.#pools.get(url) ?? connectionsTo(destination, this.#env);
    this.#pools.set(url, pool);
    return pool;
  }
}

export async function whole(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > maxAnswerBytes) throw providerFault("sent more than 1 MB");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
