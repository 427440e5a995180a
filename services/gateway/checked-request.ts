import type { z } from "zod";
import type { AnswerFormat, ChatRequest, JsonSchema, Tool } from "../../cells/turn/model.ts";
import { Fault } from "../../cells/turn/notice.ts";
import type { answerSchemaFields, functionFields } from "./fields.ts";
import { invalid, validate } from "./json-body.ts";

const noParameters: JsonSchema = { type: "object", properties: {} };

/** `recoveries` are by parameter, with indexes left out: `tools[].type`. */
export function validateWith<Schema extends z.ZodType>(
  schema: Schema,
  body: unknown,
  recoveries: Record<string, string>,
): z.output<Schema> {
  try {
    return validate(schema, body);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const recovery = recoveries[error.notice.param?.replace(/\d+/g, "") ?? ""];
    throw recovery ? new Fault({ ...error.notice, recovery }) : error;
  }
}

export function toTool({ name, description, parameters, strict }: z.output<z.ZodObject<typeof functionFields>>): Tool {
  return {
    name,
    description: description ?? undefined,
    parameters: parameters ?? noParameters,
    strict: strict ?? undefined,
  };
}

export function toSchemaFormat({
  name,
  description,
  schema,
  strict,
}: z.output<z.ZodObject<typeof answerSchemaFields>>): AnswerFormat {
  return {
    type: "schema",
    name,
    schema: description ? { description, ...schema } : schema,
    strict: strict ?? undefined,
  };
}

/** The checks that span fields, which are the same in every wire format. */
export function checkedRequest(request: ChatRequest): ChatRequest {
  const { tools, toolChoice } = request;
  const names = new Set<string>();
  for (const { name } of tools) {
    if (names.has(name)) throw invalid(`Two tools are named ${name}.`, "tools");
    names.add(name);
  }
  if (toolChoice === "required" && names.size === 0)
    throw invalid("A tool is required, and there are none.", "tool_choice");
  if (typeof toolChoice === "object" && !names.has(toolChoice.name)) {
    throw invalid(`${toolChoice.name} is not among the tools.`, "tool_choice");
  }
  return request;
}
