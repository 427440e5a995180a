import type { Embeddings } from "../../../cells/turn/model.ts";
import type { ProviderConfig } from "../../config/provider-schema.ts";
import type { Adapter } from "../adapter.ts";
import { pathUnder } from "../provider.ts";
import { readEmbeddings, type WireEmbeddings } from "./embeddings.ts";
import { flavorOf } from "./flavors.ts";
import { OpenAiReader } from "./reader.ts";
import { chatBody, flavored } from "./request.ts";

export function openAiAdapter(config: ProviderConfig, key: string | undefined): Adapter {
  const flavor = flavorOf(config);
  const embeddingsPath = pathUnder(config.url, "embeddings");
  return {
    headers: key ? { [flavor.keyHeader]: flavor.keyHeader === "authorization" ? `Bearer ${key}` : key } : {},
    chatPath: pathUnder(config.url, "chat/completions"),
    modelsPath: pathUnder(config.url, "models"),
    chatBody: (request, call) => chatBody(request, call, flavor),
    reader: (answer, seal) => new OpenAiReader(answer, seal),
    embed(provider, id, request, signal): Promise<Embeddings> {
      const body = flavored(flavor, {
        model: id,
        input: request.inputs,
        dimensions: request.dimensions,
        encoding_format: flavor.base64Embeddings ? "base64" : undefined,
      });
      return provider.json(embeddingsPath, body, signal, (wire: WireEmbeddings) => readEmbeddings(wire, request));
    },
  };
}
