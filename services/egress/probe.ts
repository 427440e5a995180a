import { z } from "zod";
import type { OidcConfig } from "../config/oidc-schema.ts";
import type { ProviderConfig } from "../config/provider-schema.ts";
import { connectionsTo, type Env } from "./connections.ts";
import { addressingOf } from "./egress.ts";
import { connectionFailure } from "./failures.ts";
import { whole } from "./oidc/connections.ts";
import { OidcProvider } from "./oidc/provider.ts";
import { pathUnder } from "./provider.ts";

const timeoutMs = 10_000;

const listSchema = z.object({ data: z.array(z.object({ id: z.string() })), has_more: z.literal(false).optional() });

/** `models` is there if the provider gave its whole list. `aheadMs` is by its clock. `page` says that it sent HTML. */
export type Probed = { status: number; aheadMs: number | undefined; models: string[] | undefined; page: boolean };

/** Asks whether a destination is there. Nothing that is sent comes from a turn. */
export type Probes = { provider(config: ProviderConfig): Promise<Probed>; issuer(config: OidcConfig): Promise<void> };

export function probesWith(env: Env): Probes {
  return {
    async provider(config): Promise<Probed> {
      const { adapter, headers } = addressingOf(config, env);
      const [path, { origin }] = [adapter?.modelsPath ?? pathUnder(config.url, "health"), new URL(config.url)];
      const connections = await connectionsTo(config, env);
      try {
        const answer = await connections
          .request({ origin, path, method: "GET", headers, signal: AbortSignal.timeout(timeoutMs) })
          .catch((error: Error) => Promise.reject(new Error(connectionFailure(error).message)));
        const aheadMs = Date.parse(String(answer.headers.date)) - Date.now();
        const models = await whole(answer.body)
          .then((text) => listSchema.parse(JSON.parse(text)).data.map(({ id }) => id))
          .catch(() => undefined);
        const page = adapter !== undefined && !models && /^text\/html/i.test(String(answer.headers["content-type"]));
        return { status: answer.statusCode, aheadMs: Number.isNaN(aheadMs) ? undefined : aheadMs, models, page };
      } finally {
        await connections.destroy();
      }
    },
    async issuer(config): Promise<void> {
      const provider = new OidcProvider(config, env);
      await provider.probe().finally(() => provider.close());
    },
  };
}
