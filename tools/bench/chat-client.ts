import { createParser } from "eventsource-parser";

/** A server of OpenAI's chat API. */
export type Target = { name: string; url: string; key: string; model: string; pid?: number | undefined };

export type Answer = {
  text: string;
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
  firstMs: number;
  totalMs: number;
};

/** One streamed turn, with the counts that the server reports. */
export async function chat(target: Target, request: object): Promise<Answer> {
  const startedMs = performance.now();
  const response = await fetch(`${target.url}/v1/chat/completions`, {
    method: "POST",
    // llama-server may close a connection that it has offered to keep.
    headers: { authorization: `Bearer ${target.key}`, "content-type": "application/json", connection: "close" },
    body: JSON.stringify({ ...request, model: target.model, stream: true, stream_options: { include_usage: true } }),
  });
  if (!response.ok || !response.body) throw new Error(`${target.name}: ${response.status} ${await response.text()}`);
  const answer = { text: "", inputTokens: 0, cachedTokens: 0, outputTokens: 0 };
  let firstMs: number | undefined;
  const parser = createParser({
    onEvent({ data }): void {
      if (data === "[DONE]") return;
      const { error, choices, usage } = JSON.parse(data);
      if (error) throw new Error(`${target.name}: ${error.message}`);
      const { content, tool_calls: calls } = choices[0]?.delta ?? {};
      if (content || calls) firstMs ??= performance.now() - startedMs;
      answer.text += content ?? "";
      if (!usage) return;
      answer.inputTokens = usage.prompt_tokens;
      answer.cachedTokens = usage.prompt_tokens_details?.cached_tokens ?? 0;
      answer.outputTokens = usage.completion_tokens;
    },
  });
  const decoder = new TextDecoder();
  for await (const bytes of response.body) parser.feed(decoder.decode(bytes, { stream: true }));
  if (answer.outputTokens === 0) throw new Error(`${target.name} reported no usage.`);
  const totalMs = performance.now() - startedMs;
  return { ...answer, firstMs: firstMs ?? totalMs, totalMs };
}
