import type { Tool } from "../../../../cells/turn/model.ts";
import type { ChatTemplate, Rendering } from "../chat-template.ts";
import type { Conversation } from "../conversation.ts";

/**
 * How a model is told of tools and writes a call: `opening` NAME `afterName` `beforeArguments` ARGUMENTS, then `close`,
 * or `next` and another NAME. Tokens cannot straddle two grammars, so each piece ends where a token naturally does.
 */
export type Dialect = {
  present(conversation: Conversation, tools: Tool[]): Rendering;
  /** The start of `opening`: once the model has written it, a call follows. */
  trigger: string;
  opening: string;
  afterName: string;
  /** Written for the model, which saves sampling it. */
  beforeArguments: string;
  close: string;
  /** Absent where an answer holds one call. */
  next?: string;
};

export const hermes: Dialect = {
  present: (conversation, tools): Rendering => ({ ...conversation, tools }),
  trigger: "<tool_call",
  opening: '<tool_call>\n{"name": "',
  afterName: '",',
  beforeArguments: ' "arguments":',
  close: "}\n</tool_call>",
  next: '}\n</tool_call>\n<tool_call>\n{"name": "',
};

export const harmony: Dialect = {
  present: (conversation, tools): Rendering => ({ ...oneCallEach(conversation), tools }),
  trigger: "to=functions",
  opening: "to=functions.",
  afterName: " ",
  beforeArguments: "<|constrain|>json<|message|>",
  close: "",
};

/** The native dialect that a template writes a call in, if it is one that a grammar can hold. */
export function nativeDialect(template: ChatTemplate): Dialect | undefined {
  const parameters = { type: "object", properties: { a: { type: "integer", description: "A." } }, required: ["a"] };
  const text = template.probe({
    system: "",
    tools: [{ name: "probe", description: "Listed.", parameters }],
    entries: [
      { role: "user", text: "Go." },
      { role: "assistant", text: "", calls: [{ type: "tool_call", id: "c", name: "probe", arguments: '{"a": 1}' }] },
      { role: "tool", text: "Returned.", callId: "c", name: "probe" },
    ],
  });
  if (!text.includes("Listed.") || !text.includes("Returned.")) return undefined;
  if (/<tool_call>\s*\{"name": "probe", "arguments": \{"a": 1\}\s*\}\s*<\/tool_call>/.test(text)) return hermes;
  return /to=functions\.probe.*<\|message\|>\{"a": 1\}<\|call\|>/.test(text) ? harmony : undefined;
}

/** Harmony's template shows only a message's first call, and names a result after the call before it. */
function oneCallEach({ system, entries }: Conversation): Conversation {
  const arranged: Conversation["entries"] = [];
  for (let at = 0; at < entries.length; ) {
    const entry = entries[at++];
    if (!entry) break;
    const calls = entry.calls ?? [];
    if (calls.length <= 1) {
      arranged.push(entry);
      continue;
    }
    const first = at;
    while (entries[at]?.role === "tool") at++;
    const results = new Map(entries.slice(first, at).map((result) => [result.callId, result]));
    for (const [place, call] of calls.entries()) {
      arranged.push({ ...(place === 0 ? entry : { role: "assistant", text: "" }), calls: [call] });
      const result = results.get(call.id);
      if (result) arranged.push(result);
      results.delete(call.id);
    }
    arranged.push(...results.values());
  }
  return { system, entries: arranged };
}
