import type { ProviderConfig } from "../../config/provider-schema.ts";
import type { Adapter } from "../adapter.ts";
import { cannotHonour } from "../failures.ts";
import { pathUnder } from "../provider.ts";
import { AnthropicReader } from "./reader.ts";
import { chatBody } from "./request.ts";

export function anthropicAdapter({ url }: ProviderConfig, key: string | undefined): Adapter {
  return {
    headers: { "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) },
    chatPath: pathUnder(url, /\/v1\/*$/.test(new URL(url).pathname) ? "messages" : "v1/messages"),
    chatBody,
    reader: (answer, seal) => new AnthropicReader(answer, seal),
    embed: () => Promise.reject(cannotHonour("model", "belongs to a provider that makes no embeddings")),
  };
}
