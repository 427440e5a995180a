import type { ChatRequest } from "../../cells/turn/model.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";

/** `tokens` is absent where counting stopped as soon as the prompt was known to be too long. */
export function promptTooLong(contextTokens: number, tokens?: number): Fault {
  const length = tokens === undefined ? "The prompt" : `The prompt, of ${tokens} tokens,`;
  const message = `${length} leaves no room for an answer in this model's context of ${contextTokens} tokens.`;
  return new Fault(notice("context_length_exceeded", message, { param: "messages" }));
}

export function inputTooLong(contextTokens: number, index: number): Fault {
  const message = `The input at index ${index} is longer than this model's context of ${contextTokens} tokens.`;
  return new Fault(notice("context_length_exceeded", message, { param: "input" }));
}

/** No prompt for `request` has fewer tokens than this. Thinking is left out, since a template may drop it. */
export function fewestTokens(request: ChatRequest, longestTokenChars: number): number {
  let chars = 0;
  for (const { parts } of request.messages) {
    for (const part of parts) {
      if (part.type === "text" || part.type === "tool_result") chars += part.text.length;
      else if (part.type === "tool_call") chars += part.arguments.length;
    }
  }
  return Math.max(request.messages.length, chars / longestTokenChars);
}
