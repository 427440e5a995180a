import type { z } from "zod";
import type { AttachmentKind, AttachmentPart } from "../../cells/turn/message.ts";
import type { AnswerFormat, ChatRequest, JsonSchema, Tool } from "../../cells/turn/model.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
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
  for (const { parts } of request.messages)
    for (const part of parts) if (part.type === "attachment") checkAttachment(part);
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

const mediaTypes: Record<AttachmentKind, RegExp> = {
  image: /^image\/(png|jpe?g|gif|webp|heic|heif)$/i,
  audio: /^audio\/[\w-]{1,16}$/i,
  pdf: /^application\/pdf$/i,
};

/** Policy permits attachments by kind, so a document must not pass as an image. */
function checkAttachment({ kind, url }: AttachmentPart): void {
  const [head = "", type = ""] = /^data:([^;,]{1,64})(?:;[\w.=-]{1,64}){0,4}?;base64,/.exec(url) ?? [];
  if (/^https?:\/\//i.test(url) || (mediaTypes[kind].test(type) && !/[^\w+/=\r\n-]/.test(url.slice(head.length))))
    return;
  const more = { param: "messages", recovery: "Send it as a base64 data: URL of its own media type." };
  throw new Fault(notice("unsupported_attachment", `An attachment is given as ${kind}, and is not one.`, more));
}
