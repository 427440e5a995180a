import type { FlavorName, ProviderConfig } from "../../config/provider-schema.ts";

/** How a provider departs from OpenAI's own API. */
export type Flavor = {
  keyHeader: "authorization" | "api-key";
  /** Parameters that go by another name. */
  renames: Record<string, string>;
  /** Parameters that it lacks. Some providers would ignore them, so they are refused here. */
  lacks: string[];
  /** Whether it must be asked for usage in a stream. Mistral rejects the question. */
  streamOptions: boolean;
  toolCallId: RegExp;
  /** Whether a message may have a `name`. Otherwise the name goes before its text. */
  names: boolean;
  /** Whether it rejects a history whose roles come in an order that OpenAI allows. */
  strictOrder: boolean;
  pdfPart: "file" | "document_url" | "image_url" | "none";
  audioPart: "object" | "string";
  thoughtSignatures: boolean;
  base64Embeddings: boolean;
};

const generic: Flavor = {
  keyHeader: "authorization",
  renames: {},
  lacks: ["top_k", "min_p"],
  streamOptions: true,
  toolCallId: /./,
  names: true,
  strictOrder: false,
  pdfPart: "file",
  audioPart: "object",
  thoughtSignatures: false,
  base64Embeddings: false,
};

const openai: Flavor = {
  ...generic,
  renames: { max_tokens: "max_completion_tokens" },
  toolCallId: /^.{1,40}$/,
  base64Embeddings: true,
};

const flavors: Record<FlavorName, Flavor> = {
  generic,
  openai,
  azure: { ...openai, keyHeader: "api-key" },
  mistral: {
    ...generic,
    renames: { seed: "random_seed", dimensions: "output_dimension" },
    lacks: [...generic.lacks, "logit_bias"],
    streamOptions: false,
    toolCallId: /^[A-Za-z0-9]{9}$/,
    names: false,
    strictOrder: true,
    pdfPart: "document_url",
    audioPart: "string",
  },
  gemini: {
    ...generic,
    lacks: [...generic.lacks, "logit_bias", "parallel_tool_calls", "seed", "frequency_penalty"],
    names: false,
    pdfPart: "image_url",
    thoughtSignatures: true,
  },
  // A file part makes vLLM raise an error of its own, which could pass for an outage.
  vllm: { ...generic, lacks: [], pdfPart: "none", base64Embeddings: true },
  ollama: {
    ...generic,
    lacks: [...generic.lacks, "logit_bias", "parallel_tool_calls", "tool_choice"],
    names: false,
    pdfPart: "none",
  },
};

const hosts: [RegExp, FlavorName][] = [
  [/(^|\.)api\.openai\.com$/, "openai"],
  [/\.azure\.(com|us|cn)$/, "azure"],
  [/\.mistral\.ai$/, "mistral"],
  [/\.googleapis\.com$/, "gemini"],
  [/:11434$/, "ollama"],
];

export function flavorOf({ flavor, url, selfHosted }: ProviderConfig): Flavor {
  const { host } = new URL(url);
  return flavors[flavor ?? hosts.find(([shape]) => shape.test(host))?.[1] ?? (selfHosted ? "vllm" : "generic")];
}
