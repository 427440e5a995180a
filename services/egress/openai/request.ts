import type { AnswerFormat, ChatRequest } from "../../../cells/turn/model.ts";
import type { ChatCall } from "../adapter.ts";
import { cannotHonour } from "../failures.ts";
import type { Flavor } from "./flavors.ts";
import { wireMessages } from "./messages.ts";

/** A parameter at its neutral value is left out, since some models reject it even so. */
export function chatBody(request: ChatRequest, call: ChatCall, flavor: Flavor): string {
  const { sampling, toolChoice } = request;
  const withheld = toolChoice === "none" && flavor.lacks.includes("tool_choice");
  const offered = request.tools.length > 0 && !withheld;
  const choice =
    typeof toolChoice === "string" ? toolChoice : { type: "function", function: { name: toolChoice.name } };
  return flavored(flavor, {
    model: call.id,
    messages: wireMessages(request.messages, flavor, call.seal),
    tools: offered
      ? request.tools.map(({ name, description, parameters, strict }) => ({
          type: "function",
          function: { name, description, parameters, strict: strict || undefined },
        }))
      : undefined,
    tool_choice: offered && choice !== "auto" ? choice : undefined,
    parallel_tool_calls: offered && !request.parallelToolCalls ? false : undefined,
    response_format: wireFormat(request.format),
    max_tokens: sampling.maxTokens ?? call.maxOutputTokens,
    temperature: sampling.temperature,
    top_p: sampling.topP,
    top_k: sampling.topK || undefined,
    min_p: sampling.minP || undefined,
    seed: sampling.seed,
    stop: sampling.stop?.length ? sampling.stop : undefined,
    frequency_penalty: sampling.frequencyPenalty || undefined,
    presence_penalty: sampling.presencePenalty || undefined,
    logit_bias: sampling.logitBias && Object.keys(sampling.logitBias).length > 0 ? sampling.logitBias : undefined,
    reasoning_effort: sampling.reasoningEffort,
    stream: call.streamed || undefined,
    stream_options: call.streamed && flavor.streamOptions ? { include_usage: true } : undefined,
  });
}

export function flavored({ lacks, renames }: Flavor, body: Record<string, unknown>): string {
  for (const param of lacks) if (body[param] !== undefined) throw cannotHonour(param);
  for (const [ours, theirs] of Object.entries(renames)) [body[theirs], body[ours]] = [body[ours], undefined];
  return JSON.stringify(body);
}

function wireFormat(format: AnswerFormat): object | undefined {
  if (format.type !== "schema") return format.type === "json" ? { type: "json_object" } : undefined;
  return { type: "json_schema", json_schema: { name: format.name, schema: format.schema, strict: format.strict } };
}
