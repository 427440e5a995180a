import type { ProviderConfig } from "../../config/provider-schema.ts";
import type { Adapter } from "../adapter.ts";
import { cannotHonour } from "../failures.ts";
import { pathUnder } from "../provider.ts";
import { AnthropicReader } from "./reader.ts";
import { chatBody } from "./request.ts";

export function anthropicAdapter({ url }: ProviderConfig, key: string | undefined): Adapter {
  const version = /\/v1\/*$/.test(new URL(url).pathname) ? "" : "v1/";
  return {
    headers: { "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) },
    chatPath: pathUnder(url, `${version}messages`),
    modelsPath: pathUnder(url, `${version}models`),
    chatBody,
    reader: (answer, seal) => new AnthropicReader(answer, seal),
    embed: () => Promise.reject(cannotHonour("model", "belongs to a provider that makes no embeddings")),
  };
}
