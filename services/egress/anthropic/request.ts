import { defaultOutputTokens } from "../../../cells/turn/estimate.ts";
import type { ChatRequest } from "../../../cells/turn/model.ts";
import type { ChatCall } from "../adapter.ts";
import { cannotHonour } from "../failures.ts";
import { type Block, conversationOf } from "./conversation.ts";
import { thinkingFor } from "./thinking.ts";

export function chatBody(request: ChatRequest, call: ChatCall): string {
  refuseUnsupported(request);
  const { sampling, tools, format } = request;
  const { system, turns } = conversationOf(request.messages, call.seal);
  const maxTokens = sampling.maxTokens ?? call.maxOutputTokens ?? defaultOutputTokens;
  const { thinking, effort, withoutHistory } = thinkingFor(sampling, { id: call.id, maxTokens }, turns);
  const schema = format.type === "schema" ? { type: "json_schema", schema: format.schema } : undefined;
  const settings = JSON.stringify({
    model: call.id,
    max_tokens: maxTokens,
    tools: tools.length > 0 ? wireTools(request) : undefined,
    tool_choice: tools.length > 0 ? wireChoice(request) : undefined,
    thinking,
    output_config: effort || schema ? { effort, format: schema } : undefined,
    temperature: sampling.temperature,
    top_p: sampling.topP,
    top_k: sampling.topK || undefined,
    stop_sequences: sampling.stop?.length ? sampling.stop : undefined,
    // Only a stream gives tool arguments as text. Parsing them out of a whole answer would round large numbers.
    stream: call.streamed || tools.length > 0 || undefined,
  });
  const messages = turns.flatMap(({ role, blocks }) => {
    const kept = withoutHistory ? blocks.filter((block) => block.type !== "thinking") : blocks;
    return kept.length > 0 ? [`{"role":"${role}","content":${listOf(kept)}}`] : [];
  });
  const prompt = system.length > 0 ? `"system":${listOf(system)},` : "";
  return `${settings.slice(0, -1)},${prompt}"messages":[${messages.join(",")}]}`;
}

function listOf(blocks: Block[]): string {
  return `[${blocks.map((block) => block.json).join(",")}]`;
}

function refuseUnsupported({ sampling, format }: ChatRequest): void {
  if (sampling.seed !== undefined) throw cannotHonour("seed");
  if (sampling.minP) throw cannotHonour("min_p");
  if (sampling.frequencyPenalty) throw cannotHonour("frequency_penalty");
  if (sampling.presencePenalty) throw cannotHonour("presence_penalty");
  if (sampling.logitBias && Object.keys(sampling.logitBias).length > 0) throw cannotHonour("logit_bias");
  if ((sampling.temperature ?? 0) > 1) throw cannotHonour("temperature", "must be at most 1 for this model's provider");
  if (format.type === "json") throw cannotHonour("response_format", "needs a schema for this model's provider");
}

function wireTools({ tools }: ChatRequest): object[] {
  return tools.map(({ name, description, parameters, strict }) => ({
    name,
    description,
    input_schema: { type: "object", ...parameters },
    strict: strict || undefined,
  }));
}

function wireChoice({ toolChoice, parallelToolCalls }: ChatRequest): object {
  if (toolChoice === "none") return { type: "none" };
  const choice =
    typeof toolChoice === "string"
      ? { type: toolChoice === "required" ? "any" : "auto" }
      : { type: "tool", name: toolChoice.name };
  return parallelToolCalls ? choice : { ...choice, disable_parallel_tool_use: true };
}
