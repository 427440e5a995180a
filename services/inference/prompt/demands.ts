import type { ChatRequest, JsonSchema, Tool } from "../../../cells/turn/model.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { refusal } from "./grammar/keywords.ts";
import { type SchemaGrammar, schemaGrammar } from "./grammar/schema-grammar.ts";
import type { Callable } from "./tools/call-reader.ts";

/** What a request asks of the answer's form, checked and compiled. */
export type Demands = {
  /** The tools that the model is told of. */
  offered: Tool[];
  /** Those that it may call now. */
  callable: Callable[];
  mustCall: boolean;
  json: SchemaGrammar | undefined;
  /** Tells the model of the format, since a grammar alone gives valid nonsense. */
  instruction: string;
};

const maxTools = 128;
const maxNameLength = 256;
/** Rendering blocks the model's process, and no local context holds more. */
const maxMessages = 4096;
/** For all of one request's schemas. Compiling blocks the model's process too. */
const maxCompileMs = 3000;

export function demandsOf({ messages, tools, toolChoice, format }: ChatRequest): Demands {
  if (messages.reduce((parts, message) => parts + Math.max(1, message.parts.length), 0) > maxMessages) {
    const message = `A local model takes at most ${maxMessages} messages and parts.`;
    throw new Fault(notice("context_length_exceeded", message, { param: "messages" }));
  }
  const offered = toolChoice === "none" ? [] : tools;
  const mustCall = toolChoice !== "none" && toolChoice !== "auto";
  const callable = compiled(offered).filter((tool) => typeof toolChoice === "string" || tool.name === toolChoice.name);
  if (mustCall && callable.length === 0) throw refusal("tool_choice", "asks for a tool that is not in tools");
  if (format.type === "text") return { offered, callable, mustCall, json: undefined, instruction: "" };
  const schema = format.type === "schema" ? format.schema : { type: "object" };
  const json = schemaGrammar(schema, { path: "response_format.json_schema.schema", strict: true });
  const { $schema: _dialect, ...shown } = schema as JsonSchema;
  const instruction =
    format.type === "schema"
      ? `Answer with only JSON that follows this JSON Schema:\n${JSON.stringify(shown)}`
      : "Answer with only a JSON object.";
  return { offered, callable, mustCall, json, instruction };
}

function compiled(tools: Tool[]): Callable[] {
  if (tools.length > maxTools) throw refusal("tools", `has over ${maxTools} entries`);
  const deadline = performance.now() + maxCompileMs;
  return tools.map(({ name, parameters, strict = false }, index) => {
    const path = `tools.${index}.function`;
    if (!/^[^\s\p{C}]+$/u.test(name) || name.length > maxNameLength) {
      throw refusal(`${path}.name`, `must be one word of up to ${maxNameLength} characters`);
    }
    if (tools.findIndex((tool) => tool.name === name) < index) throw refusal(`${path}.name`, "is used twice");
    if (performance.now() > deadline) throw refusal("tools", "has schemas that together take too long to compile");
    // A tool that declares no parameters takes none.
    const schema = Object.keys(parameters).length === 0 ? { properties: {} } : parameters;
    return { name, grammar: schemaGrammar(schema, { path: `${path}.parameters`, strict, objectOnly: true }) };
  });
}
