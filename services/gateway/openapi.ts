import { z } from "zod";
import { bundleSchema, trustSchema } from "../../cells/proof/bundle.ts";
import { version } from "../config/version.ts";
import {
  anthropicErrorSchema,
  messageEventSchema,
  messageSchema,
  tokenCountSchema,
} from "./anthropic/answer-schema.ts";
import { countRequestSchema, messagesRequestSchema } from "./anthropic/schema.ts";
import { embeddingRequestSchema, embeddingsSchema } from "./embeddings.ts";
import { errorSchema } from "./notices.ts";
import { chatRequestSchema, chunkSchema, completionSchema } from "./openai-chat/schema.ts";
import { responseEventSchema, responseSchema } from "./openai-responses/answer-schema.ts";
import { responsesRequestSchema } from "./openai-responses/schema.ts";
import { modelListSchema, modelSchema, usageQuerySchema, usageSchema } from "./queries.ts";

type Operation = {
  id: string;
  summary: string;
  /** Makes it a POST, and a turn unless `noTurn` says otherwise. */
  body?: z.ZodType;
  noTurn?: true;
  notice?: "anthropicNotice";
  query?: z.ZodObject;
  response: z.ZodType;
  event?: z.ZodType;
  open?: true;
};

const health = z.object({ status: z.literal("ok") });

const operations: Record<string, Operation> = {
  "/v1/chat/completions": {
    id: "createChatCompletion",
    summary: "A turn in OpenAI's chat format",
    body: chatRequestSchema,
    response: completionSchema,
    event: chunkSchema,
  },
  "/v1/responses": {
    id: "createResponse",
    summary: "A stateless turn in OpenAI's Responses format",
    body: responsesRequestSchema,
    response: responseSchema,
    event: responseEventSchema,
  },
  "/v1/messages": {
    id: "createMessage",
    summary: "A turn in Anthropic's Messages format",
    body: messagesRequestSchema,
    response: messageSchema,
    event: messageEventSchema,
    notice: "anthropicNotice",
  },
  "/v1/messages/count_tokens": {
    id: "countTokens",
    summary: "An estimate of a request's input tokens, made without any model",
    body: countRequestSchema,
    noTurn: true,
    response: tokenCountSchema,
    notice: "anthropicNotice",
  },
  "/v1/embeddings": {
    id: "createEmbeddings",
    summary: "Embeds text",
    body: embeddingRequestSchema,
    response: embeddingsSchema,
  },
  "/v1/models": {
    id: "listModels",
    summary: "The models offered to the caller",
    response: modelListSchema,
  },
  "/v1/models/{id}": { id: "getModel", summary: "One model", response: modelSchema },
  "/v1/usage": { id: "getUsage", summary: "Tokens and turns", query: usageQuerySchema, response: usageSchema },
  "/v1/receipts/{id}": {
    id: "getReceipt",
    summary: "A verification bundle for one of the caller's turns",
    response: bundleSchema,
  },
  "/v1/trust": { id: "getTrust", summary: "The cell's public keys", response: trustSchema, open: true },
  "/healthz": { id: "getHealth", summary: "The process is alive", response: health, open: true },
  "/readyz": { id: "getReadiness", summary: "The cell takes turns", response: health, open: true },
  "/openapi.json": { id: "getOpenApi", summary: "This document", response: z.looseObject({}), open: true },
};

const turnHeaders = {
  "x-cloister-label": "Raises the turn's label; it cannot lower it.",
  "x-cloister-degrade": "`never` asks for a notice where a local model would answer in place of a vendor's.",
  "x-cloister-agent": "A name to count the tokens under.",
  "x-cloister-session": "An id to count the tokens under.",
};

const answerHeaders = {
  "x-cloister-receipt": "The receipt's id.",
  "x-cloister-cell": "The cell that ran the turn.",
  "x-cloister-route": "`local` or `relay`.",
  "x-cloister-degraded": "`true` if a local model answered in place of a vendor's.",
};

const text = { type: "string" };

/** Built from the schemas that validate requests and type responses. */
export function openApiDocument(publicUrl: string | undefined): unknown {
  const paths = Object.entries(operations).map(([path, operation]) => [
    path,
    { [operation.body ? "post" : "get"]: describe(path, operation) },
  ]);
  return {
    openapi: "3.1.0",
    info: { title: "Cloister", version, license: { name: "Apache-2.0", identifier: "Apache-2.0" } },
    servers: [{ url: publicUrl ?? "/" }],
    security: [{ bearer: [] }, { apiKey: [] }],
    paths: Object.fromEntries(paths),
    components: {
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer" },
        apiKey: { type: "apiKey", in: "header", name: "x-api-key" },
      },
      responses: {
        notice: { description: "A notice", content: { "application/json": media(errorSchema, "output") } },
        anthropicNotice: {
          description: "A notice, as Anthropic's clients read it",
          content: { "application/json": media(anthropicErrorSchema, "output") },
        },
      },
    },
  };
}

function describe(path: string, operation: Operation): unknown {
  const { id, summary, body, noTurn, query, response, event, open, notice = "notice" } = operation;
  const headersOf = (all: Record<string, string>): [string, object][] =>
    Object.entries(body && !noTurn ? all : {}).map(([name, description]) => [name, { description, schema: text }]);
  const parameters = [
    ...(path.includes("{id}") ? [{ name: "id", in: "path", required: true, schema: text }] : []),
    ...Object.entries(query?.shape ?? {}).map(([name, field]) => ({ name, in: "query", ...media(field, "input") })),
    ...headersOf(turnHeaders).map(([name, header]) => ({ name, in: "header", ...header })),
  ];
  const content = {
    "application/json": media(response, "output"),
    "text/event-stream": event && media(event, "output"),
  };
  return {
    operationId: id,
    summary,
    security: open && [],
    parameters,
    requestBody: body && { required: true, content: { "application/json": media(body, "input") } },
    responses: {
      200: { description: summary, headers: Object.fromEntries(headersOf(answerHeaders)), content },
      default: { $ref: `#/components/responses/${notice}` },
    },
  };
}

function media(schema: z.ZodType, io: "input" | "output"): { schema: unknown } {
  return { schema: { ...z.toJSONSchema(schema, { io }), $schema: undefined } };
}
