import { Template } from "@huggingface/jinja";
import type { Tool } from "../../../cells/turn/model.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { ModelTraits, Segment } from "./completion.ts";
import { type Conversation, type Entry, paragraphs } from "./conversation.ts";
import { StandIns } from "./stand-ins.ts";

const chatMl =
  "{% for message in messages %}{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}" +
  "{% endfor %}{{ '<|im_start|>assistant\\n' }}";

/** The words of a schema that templates branch on. Every other string in one is hidden from them. */
const schemaWords = new Set(
  `type properties required items description enum default nullable oneOf anyOf additionalProperties
   object array string number integer boolean null`.split(/\s+/),
);

export type Rendering = Conversation & { tools?: Tool[] | undefined; reasoningEffort?: string | undefined };

export type Rendered = { prompt: Segment[]; sharedSegments: number };

type TemplateMessage = { role: string; content: string; [field: string]: unknown };

/** A model's Jinja template. What it can take is found by trying it once, not by recognising its source. */
export class ChatTemplate {
  readonly source: string;
  readonly takesReasoningEffort: boolean;
  /** It has a switch for thinking, or never thinks. */
  readonly canSkipThinking: boolean;
  readonly #template: Template;
  readonly #variables: object;
  readonly #takesSystem: boolean;
  readonly #takesAnyOrder: boolean;

  constructor(traits: ModelTraits) {
    const source = traits.chatTemplate || chatMl;
    this.source = source;
    try {
      this.#template = new Template(source);
    } catch (cause) {
      throw new Fault(notice("model_unavailable", "The model's chat template cannot be parsed."), { cause });
    }
    const constants = { add_generation_prompt: true, bos_token: traits.bosText, eos_token: traits.eosText };
    // Templates disagree on how to say that there are no tools.
    const withoutTools = [{}, { tools: null }, { tools: [] }].map((tools) => ({ ...constants, ...tools }));
    this.#variables = withoutTools.find((variables) => this.#shows(["user"], variables)) ?? constants;
    this.takesReasoningEffort = /\breasoning_effort\b/.test(source);
    this.canSkipThinking = /\benable_thinking\b/.test(source) || !/think/i.test(source);
    this.#takesSystem = this.#shows(["system", "user"]);
    this.#takesAnyOrder = this.#shows(["assistant", "user", "user", "assistant", "assistant", "user"]);
  }

  render({ system, entries, tools, reasoningEffort }: Rendering): Rendered {
    const standIns = new StandIns();
    const hiddenTools = tools?.map((tool) => hideTool(tool, standIns));
    const hiddenSystem = standIns.text(system);
    standIns.shared = false;
    const messages = this.#arrange(
      hiddenSystem,
      entries.map((entry) => hideEntry(entry, standIns)),
    );
    try {
      const offer = hiddenTools?.length ? { tools: hiddenTools } : {};
      const effort =
        reasoningEffort === undefined
          ? {}
          : { reasoning_effort: reasoningEffort, enable_thinking: reasoningEffort !== "none" };
      return standIns.restore(this.#template.render({ ...this.#variables, ...offer, ...effort, messages }));
    } catch (cause) {
      const message = `The model's chat template refuses this conversation: ${(cause as Error).message}`;
      throw new Fault(notice("invalid_request", message, { param: "messages" }), { cause });
    }
  }

  /** The rendered text, or "" if the template refuses: a way to ask what it can do. */
  probe(rendering: Rendering): string {
    try {
      return this.render(rendering)
        .prompt.map((segment) => segment.text)
        .join("");
    } catch {
      return "";
    }
  }

  #arrange(system: string, given: TemplateMessage[]): TemplateMessage[] {
    const messages = this.#takesAnyOrder ? given : alternating(given);
    // Templates open the assistant's turn only after someone else's.
    if (messages.length === 0) messages.push({ role: "user", content: "" });
    if (messages.at(-1)?.role === "assistant") messages.push({ role: "user", content: "Continue." });
    if (system === "") return messages;
    if (this.#takesSystem) return [{ role: "system", content: system }, ...messages];
    const [first, ...rest] = messages;
    if (first?.role !== "user") return [{ role: "user", content: system }, ...messages];
    return [{ ...first, content: paragraphs(system, first.content) }, ...rest];
  }

  #shows(roles: string[], variables: object = this.#variables): boolean {
    const messages = roles.map((role, index) => ({ role, content: `probe${index}` }));
    try {
      const text = this.#template.render({ ...variables, messages });
      return messages.every(({ content }) => text.includes(content));
    } catch {
      return false;
    }
  }
}

function alternating(messages: TemplateMessage[]): TemplateMessage[] {
  const merged: TemplateMessage[] = messages[0]?.role === "assistant" ? [{ role: "user", content: "" }] : [];
  for (const message of messages) {
    const last = merged.at(-1);
    if (last?.role !== message.role || message.role === "tool" || last.tool_calls) merged.push(message);
    else merged[merged.length - 1] = { ...message, content: `${last.content}\n\n${message.content}` };
  }
  return merged;
}

function hideEntry({ role, text, name, thinking, calls, callId }: Entry, standIns: StandIns): TemplateMessage {
  const message: TemplateMessage = { role, content: standIns.text(text) };
  if (name) message.name = standIns.text(name);
  if (callId) message.tool_call_id = standIns.word(callId);
  if (thinking) message.reasoning_content = standIns.text(thinking);
  // Harmony's name for it, and it refuses a call that has both.
  if (thinking && !text) message.thinking = message.reasoning_content;
  if (calls?.length) {
    message.tool_calls = calls.map((call) => ({
      id: standIns.word(call.id),
      type: "function",
      function: { name: standIns.text(call.name), arguments: standIns.json(call.arguments || "{}") },
    }));
  }
  return message;
}

function hideTool({ name, description = "", parameters }: Tool, standIns: StandIns): object {
  const hide = (value: unknown): unknown => {
    if (typeof value === "string") return schemaWords.has(value) ? value : standIns.word(value);
    if (Array.isArray(value)) return value.map(hide);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [hide(key), hide(inner)]));
  };
  const hidden = { name: standIns.text(name), description: standIns.text(description), parameters: hide(parameters) };
  return { type: "function", function: hidden };
}
