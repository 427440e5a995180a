import { type AttachmentKind, attachmentKinds, type Message, type Part, type Role } from "./message.ts";
import type { ChatRequest, EmbeddingRequest, JsonSchema } from "./model.ts";

/** `json` may be JSON and must then stay so. An `identifier` and a `participant`'s name allow few characters. */
export type Form = "text" | "json" | "schema" | "identifier" | "participant";

export type Field = { text: string; form: Form; role?: Role | undefined };

/** What the guards look at: every text of a request that a model's host would get, and the kinds of attachment. */
export type Contents<Request> = {
  request: Request;
  fields: Field[];
  needs: AttachmentKind[];
  /** An attachment is an address for the host to fetch. */
  linksOut: boolean;
  /** The same request with other texts, given in the order of `fields`. */
  rebuild(texts: string[]): Request;
};

type Visitor = { text(text: string, form: Form, role?: Role): string; schema(schema: JsonSchema): JsonSchema };

export function contentsOf(request: ChatRequest): Contents<ChatRequest> {
  const fields: Field[] = [];
  const attachments = request.messages.flatMap(({ parts }) => parts.filter((part) => part.type === "attachment"));
  const needs = attachmentKinds.filter((kind) => attachments.some((each) => each.kind === kind));
  const linksOut = attachments.some(({ url }) => !url.startsWith("data:"));
  mapFields(request, {
    text(text, form, role): string {
      fields.push({ text, form, role });
      return text;
    },
    schema(schema): JsonSchema {
      fields.push({ text: JSON.stringify(schema), form: "schema" });
      return schema;
    },
  });
  const rebuild = (texts: string[]): ChatRequest => {
    let at = 0;
    return mapFields(request, {
      text: () => texts[at++] as string,
      schema: (schema) => (texts[at] === fields[at++]?.text ? schema : JSON.parse(texts[at - 1] as string)),
    });
  };
  return { request, fields, needs, linksOut, rebuild };
}

export function contentsOfEmbedding(request: EmbeddingRequest): Contents<EmbeddingRequest> {
  const fields = request.inputs.map((text): Field => ({ text, form: "text", role: "user" }));
  return { request, fields, needs: [], linksOut: false, rebuild: (inputs) => ({ ...request, inputs }) };
}

/** What stays the same from turn to turn comes first, so that it keeps its aliases and a provider's cache holds. */
function mapFields(
  { tools, format, messages, toolChoice, parallelToolCalls, sampling }: ChatRequest,
  visit: Visitor,
): ChatRequest {
  return {
    tools: tools.map(({ name, description, parameters, strict }) => ({
      name: visit.text(name, "identifier"),
      description: description && visit.text(description, "text"),
      parameters: visit.schema(parameters),
      strict,
    })),
    format:
      format.type === "schema"
        ? { ...format, name: visit.text(format.name, "identifier"), schema: visit.schema(format.schema) }
        : format,
    messages: messages.map(
      ({ role, name, parts, cache }): Message => ({
        role,
        name: name && visit.text(name, "participant", role),
        parts: parts.map((part) => mapPart(part, role, visit)),
        cache,
      }),
    ),
    toolChoice: typeof toolChoice === "string" ? toolChoice : { name: visit.text(toolChoice.name, "identifier") },
    parallelToolCalls,
    sampling: sampling.stop ? { ...sampling, stop: sampling.stop.map((stop) => visit.text(stop, "text")) } : sampling,
  };
}

function mapPart(part: Part, role: Role, visit: Visitor): Part {
  switch (part.type) {
    case "text":
    case "thinking":
      return { ...part, text: visit.text(part.text, "text", role) };
    case "tool_call":
      return {
        ...part,
        id: visit.text(part.id, "identifier"),
        name: visit.text(part.name, "identifier"),
        arguments: visit.text(part.arguments, "json"),
      };
    case "tool_result":
      return { ...part, callId: visit.text(part.callId, "identifier"), text: visit.text(part.text, "json") };
    case "attachment":
      // File names are full of people's names that no detector can make out, and tell a model little.
      return {
        ...part,
        name: part.name && `attachment.${part.kind}`,
        url: part.url.startsWith("data:") ? part.url : visit.text(part.url, "identifier"),
      };
  }
}
