import type { ChatRequest, JsonSchema } from "../../cells/turn/model.ts";
import { invalid } from "./json-body.ts";

export const noParameters: JsonSchema = { type: "object", properties: {} };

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
