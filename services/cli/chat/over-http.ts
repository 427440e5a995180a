import { EventSourceParserStream } from "eventsource-parser/stream";
import { Agent, fetch } from "undici";
import { Fault, type Notice } from "../../../cells/turn/notice.ts";
import type { WireChunk } from "../../gateway/openai-chat/schema.ts";
import type { Asker, Reply } from "./asker.ts";

/** Asks a serving cell. With `ownCertificate`, that one certificate is trusted, whatever name it has. */
export function askOverHttp(url: string, key: string, ownCertificate?: string): Asker {
  const connect = ownCertificate
    ? { ca: ownCertificate, allowPartialTrustChain: true, checkServerIdentity: (): undefined => undefined }
    : {};
  const dispatcher = new Agent({ connect, headersTimeout: 0, bodyTimeout: 0 });
  const endpoint = `${url.replace(/(\/v1)?\/*$/, "")}/v1/chat/completions`;
  return async ({ model, lines, label, maxTokens }, listen, signal) => {
    const response = await fetch(endpoint, {
      method: "POST",
      headers: {
        authorization: `Bearer ${key}`,
        "content-type": "application/json",
        ...(label && { "x-cloister-label": label }),
      },
      body: JSON.stringify({ model, messages: lines, max_tokens: maxTokens, stream: true }),
      redirect: "error",
      dispatcher,
      signal,
    }).catch((error: Error) =>
      Promise.reject(new Error(`Cannot reach ${url}: ${((error.cause as Error) ?? error).message}`)),
    );
    if (!response.ok || !response.body) {
      const { error } = (await response.json().catch(() => ({}))) as { error?: Notice };
      throw error?.recovery
        ? new Fault(error)
        : new Error(`${url} answered ${response.status}, and not as a cell does.`);
    }
    let reply: Reply | undefined;
    for await (const { data } of response.body
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream())) {
      if (data === "[DONE]") break;
      const chunk = JSON.parse(data) as WireChunk & { error?: Notice };
      if (chunk.error) throw new Fault(chunk.error);
      const { delta, finish_reason: finishReason } = chunk.choices[0] ?? {};
      if (delta?.reasoning_content) listen("thinking", delta.reasoning_content);
      if (delta?.content) listen("text", delta.content);
      if (finishReason && chunk.cloister) reply = { model: chunk.model, ...chunk.cloister, finishReason };
    }
    if (!reply) throw new Error("The connection ended before the answer did.");
    return reply;
  };
}
