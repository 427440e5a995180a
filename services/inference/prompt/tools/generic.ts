import type { Tool } from "../../../../cells/turn/model.ts";
import type { Fork } from "../answer.ts";
import type { Rendering } from "../chat-template.ts";
import { type Conversation, type Entry, paragraphs } from "../conversation.ts";
import type { Demands } from "../demands.ts";
import type { Call } from "./call-reader.ts";
import { describeResult, describeTool } from "./describe.ts";
import type { Dialect } from "./dialect.ts";
import { namingLeads } from "./naming.ts";

const instructions = `Begin each reply by naming the tool that fits the request, or none. Examples:
"Has my parcel shipped?" with order_status. Tool: order_status
"Who wrote Hamlet?" with find_flights. Tool: none
"Good morning!" with send_mail. Tool: none
"How many yen is 20 euros?" with convert_money. Tool: convert_money
"What is the volume of a cube?" with prime_factors. Tool: none

You have these tools:`;

const answerLabel = "Answer:";

/** Small models would copy a result's JSON, write a call's, or say "none" again, as their answer. */
export const inWords = String.raw`root ::= [ \n]{0,2} ([^ \t\r\n{\["<Nn] .* | [Nn] ([^o] .* | "o" ([^n] .* | "n" [^e] .*)?))
`;

/**
 * For templates that know nothing of tools. A small model does not start a call unasked, so each reply first names a
 * tool or none, under a grammar. The call itself is in the form that SmolLM2 was trained on.
 */
export const generic: Dialect = {
  present({ system, entries }: Conversation, tools: Tool[]): Rendering {
    const listing = tools.length > 0 ? [instructions, ...tools.map(describeTool)].join("\n") : "";
    return { system: paragraphs(system, listing), entries: retold(entries, tools) };
  },
  trigger: "<tool_call",
  opening: '<tool_call>[{"name": "',
  afterName: '",',
  beforeArguments: ' "arguments":',
  close: "}]",
  next: '}, {"name": "',
};

export const afterRepeat = `}]</tool_call>\n${answerLabel}`;

export function genericFork(entries: Entry[], { offered, callable: tools, mustCall: forced }: Demands): Fork {
  if (!forced && entries.at(-1)?.role === "tool") {
    const call = { to: "call", text: "<tool_call>", written: "<tool_call>" } as const;
    return { lead: [], routes: [{ to: "content", text: answerLabel, lead: "" }, call] };
  }
  const routes: Fork["routes"] = tools.map((tool) => ({ to: "tool", text: ` ${tool.name}\n`, tool, lead: "" }));
  const request = entries.at(-1)?.text ?? "";
  const none = tools.some((tool) => tool.name === "none") ? " no tool\n" : " none\n";
  if (!forced) routes.push({ to: "content", text: none, lead: answerLabel });
  return { lead: [{ text: namingLeads(offered)(request), trusted: false }], routes };
}

/** The calls whose results end the history. */
export function answeredCalls(entries: Entry[]): Call[] {
  const previous = entries.findLast((entry) => entry.role !== "tool");
  return entries.at(-1)?.role === "tool" ? (previous?.calls ?? []) : [];
}

/** The history as the model would have written it, so that its evaluated prefix is found again. */
function retold(entries: Entry[], tools: Tool[]): Entry[] {
  const leadFor = namingLeads(tools);
  const told: Entry[] = [];
  let results: string[] = [];
  for (const [index, entry] of entries.entries()) {
    if (entry.role === "user") told.push(entry);
    else if (entry.role === "assistant") {
      const previous = entries[index - 1];
      const named = tools.length > 0 && previous?.role !== "tool";
      const naming = named ? `${leadFor(previous?.text ?? "")} ${entry.calls?.[0]?.name ?? "none"}\n` : "";
      const text = naming + replyOf(entry, tools.length > 0);
      told.push({ ...entry, text, calls: undefined });
    } else {
      results.push(`Result of ${entry.name ?? "the tool"}: ${describeResult(entry.text)}`);
      if (entries[index + 1]?.role === "tool") continue;
      told.push({ role: "user", text: results.join("\n") });
      results = [];
    }
  }
  return told;
}

function replyOf({ text, calls = [] }: Entry, labelled: boolean): string {
  if (calls.length === 0) return labelled ? `${answerLabel} ${text}` : text;
  const list = calls.map((call) => `{"name": ${JSON.stringify(call.name)}, "arguments": ${call.arguments || "{}"}}`);
  return `${text && `${text}\n`}<tool_call>[${list.join(", ")}]</tool_call>`;
}
