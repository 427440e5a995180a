import { createHash } from "node:crypto";

// biome-ignore lint/suspicious/noExplicitAny: the shape is what is being checked
type Json = any;
type Sent = { body: Json; headers: Record<string, unknown> };

/** Covers the text, as a real signature does. */
export function signatureOf(thinking: string): string {
  return `sig-${createHash("sha256").update(thinking).digest("hex").slice(0, 24)}`;
}

const openAiKeys =
  `model messages tools tool_choice parallel_tool_calls response_format max_tokens max_completion_tokens
  temperature top_p top_k min_p seed random_seed stop frequency_penalty presence_penalty logit_bias reasoning_effort
  stream stream_options`.split(/\s+/);
const anthropicKeys = `model messages system max_tokens tools tool_choice thinking output_config temperature top_p top_k
  stop_sequences stream`.split(/\s+/);

function commonProblem(body: Json, keys: string[]): string | undefined {
  const unknown = Object.keys(body).find((key) => !keys.includes(key));
  if (unknown) return `Unknown parameter: ${unknown}`;
  if (typeof body.model !== "string") return "model is required";
  if (!body.messages?.length) return "messages must not be empty";
  if (body.tools?.length === 0) return "tools must not be empty";
  if (!body.tools && (body.tool_choice || "parallel_tool_calls" in body)) return "tool settings need tools";
  const names = (body.tools ?? []).map((tool: Json) => (tool.function ?? tool).name);
  return names.every((name: string) => /^[\w-]{1,64}$/.test(name)) ? undefined : "a tool's name is malformed";
}

export function openAiProblem({ body }: Sent): string | undefined {
  const common = commonProblem(body, openAiKeys);
  if (common) return common;
  if (body.stream_options && !body.stream) return "stream_options needs stream";
  let unanswered = new Set<string>();
  for (const { role, name, content, tool_calls: calls, tool_call_id: answers } of body.messages) {
    if (!["system", "developer", "user", "assistant", "tool"].includes(role)) return `Unknown role: ${role}`;
    if (name !== undefined && !/^[^\s<|\\/>]+$/.test(name)) return "name is malformed";
    if (typeof content !== "string" && !Array.isArray(content) && !calls?.length) return "content is required";
    if (role === "tool") {
      if (!unanswered.delete(answers)) return "a tool message must answer a call in the message before it";
      continue;
    }
    if (unanswered.size > 0) break;
    if (calls?.some((call: Json) => typeof call.function?.arguments !== "string")) return "arguments must be a string";
    unanswered = new Set(calls?.map((call: Json) => call.id));
  }
  return unanswered.size > 0 ? "every tool call must be followed by its tool message" : undefined;
}

export function anthropicProblem({ body, headers }: Sent): string | undefined {
  const common = commonProblem(body, anthropicKeys);
  if (common) return common;
  if (!headers["anthropic-version"]) return "anthropic-version is required";
  if (!Number.isInteger(body.max_tokens)) return "max_tokens is required";
  if (body.tools?.some((tool: Json) => tool.input_schema?.type !== "object")) return "input_schema must be an object";
  const budget = body.thinking?.type === "enabled" ? body.thinking.budget_tokens : undefined;
  if (budget !== undefined && !(budget >= 1024 && budget < body.max_tokens)) return "budget_tokens is out of range";

  let unanswered = new Set<string>();
  let marks = 0;
  let opening: Json;
  for (const { role, content } of body.messages) {
    if (role !== "user" && role !== "assistant") return `Unknown role: ${role}`;
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
    if (blocks.length === 0) return "content must not be empty";
    for (const block of blocks) {
      if (block.cache_control && ++marks > 4) return "at most 4 blocks may have cache_control";
      if (block.type === "tool_result") {
        if (!unanswered.delete(block.tool_use_id))
          return "a tool_result must answer a tool_use in the message before it";
      } else if (unanswered.size > 0) return "tool_result blocks must come first, one for each tool_use";
      const problem = blockProblem(block);
      if (problem) return problem;
    }
    if (unanswered.size > 0) break;
    unanswered = new Set(blocks.filter((block: Json) => block.type === "tool_use").map((block: Json) => block.id));
    if (role === "assistant") opening ??= blocks[0];
    else if (blocks[0].type !== "tool_result") opening = undefined;
  }
  if (unanswered.size > 0) return "every tool_use must be followed by its tool_result";
  return budget && opening && !/thinking/.test(opening.type) ? "the turn must start with a thinking block" : undefined;
}

function blockProblem({ type, text, thinking, signature, id, input }: Json): string | undefined {
  if (type === "text" && !text?.trim()) return "text blocks must not be blank";
  if (type === "thinking" && signature !== signatureOf(thinking)) return "Invalid signature in thinking block";
  if (type === "tool_use" && !/^[\w-]+$/.test(id)) return "a tool_use id is malformed";
  return type === "tool_use" && input?.constructor !== Object ? "input must be an object" : undefined;
}

export function embeddingsProblem({ body }: Sent): string | undefined {
  const inputs = [body.input].flat();
  return inputs.length > 0 && inputs.every((input) => typeof input === "string" && input)
    ? undefined
    : "input is empty";
}
