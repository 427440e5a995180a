import { z } from "zod";
import { bundleSchema, trustSchema } from "../../cells/proof/bundle.ts";
import { version } from "../config/version.ts";
import { syncOperation } from "../device/sync-route.ts";
import { instructionOperations } from "../instructions/operations.ts";
import { signInOperations } from "../signin/operations.ts";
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
import type { Operation } from "./operation.ts";
import { receiptListSchema, receiptsQuerySchema } from "./own-receipts.ts";
import { modelListSchema, modelSchema, usageQuerySchema, usageSchema } from "./queries.ts";
import { receiptQuerySchema } from "./receipts.ts";
import { whyQuerySchema, whySchema } from "./why.ts";
import { documentOperations } from "./workspace/documents.ts";
import { assistantRoutes } from "./workspace/routes.ts";

const health = z.object({ status: z.literal("ok") });

const operations: Operation[] = [
  {
    method: "post",
    path: "/v1/chat/completions",
    turn: true,
    id: "createChatCompletion",
    summary: "A turn in OpenAI's chat format",
    body: chatRequestSchema,
    response: completionSchema,
    event: chunkSchema,
  },
  {
    method: "post",
    path: "/v1/responses",
    turn: true,
    id: "createResponse",
    summary: "A stateless turn in OpenAI's Responses format",
    body: responsesRequestSchema,
    response: responseSchema,
    event: responseEventSchema,
  },
  {
    method: "post",
    path: "/v1/messages",
    turn: true,
    id: "createMessage",
    summary: "A turn in Anthropic's Messages format",
    body: messagesRequestSchema,
    response: messageSchema,
    event: messageEventSchema,
    notice: "anthropicNotice",
  },
  {
    method: "post",
    path: "/v1/messages/count_tokens",
    id: "countTokens",
    summary: "An estimate of a request's input tokens, made without any model",
    body: countRequestSchema,

    response: tokenCountSchema,
    notice: "anthropicNotice",
  },
  {
    method: "post",
    path: "/v1/embeddings",
    turn: true,
    id: "createEmbeddings",
    summary: "Embeds text",
    body: embeddingRequestSchema,
    response: embeddingsSchema,
  },
  {
    method: "get",
    path: "/v1/models",
    id: "listModels",
    summary: "The models offered to the caller",
    response: modelListSchema,
  },
  { method: "get", path: "/v1/models/{id}", id: "getModel", summary: "One model", response: modelSchema },
  {
    method: "get",
    path: "/v1/usage",
    id: "getUsage",
    summary: "Tokens and turns",
    query: usageQuerySchema,
    response: usageSchema,
  },
  {
    method: "get",
    path: "/v1/why",
    id: "explainRoute",
    summary: "Where a turn of the caller would go, and why",
    query: whyQuerySchema,
    response: whySchema,
  },
  {
    method: "get",
    path: "/v1/receipts",
    id: "listReceipts",
    summary: "The caller's receipts on this cell, the newest first",
    query: receiptsQuerySchema,
    response: receiptListSchema,
  },
  {
    method: "get",
    path: "/v1/receipts/{id}",
    id: "getReceipt",
    summary: "A verification bundle for one of the caller's turns",
    query: receiptQuerySchema,
    response: bundleSchema,
  },
  {
    method: "get",
    path: "/v1/trust",
    id: "getTrust",
    summary: "The cell's public keys",
    response: trustSchema,
    open: true,
  },
  { method: "get", path: "/healthz", id: "getHealth", summary: "The process is alive", response: health, open: true },
  { method: "get", path: "/readyz", id: "getReadiness", summary: "The cell takes turns", response: health, open: true },
  {
    method: "get",
    path: "/openapi.json",
    id: "getOpenApi",
    summary: "This document",
    response: z.looseObject({}),
    open: true,
  },
  syncOperation,
  ...signInOperations,
  ...instructionOperations,
  ...documentOperations,
  ...assistantRoutes.map(({ operation }) => operation),
];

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
  "x-cloister-partial": "`true` if no model of the cell's cascade was confident, and this is the best answer.",
};

const text = { type: "string" };

/** Built from the schemas that validate requests and type responses. */
export function openApiDocument(publicUrl: string | undefined): unknown {
  const paths: Record<string, object> = {};
  for (const each of operations) paths[each.path] = { ...paths[each.path], [each.method]: describe(each) };
  return {
    openapi: "3.1.0",
    info: { title: "Cloister", version, license: { name: "Apache-2.0", identifier: "Apache-2.0" } },
    servers: [{ url: publicUrl ?? "/" }],
    security: [{ bearer: [] }, { apiKey: [] }],
    paths,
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

function describe(operation: Operation): unknown {
  const { path, id, summary, body, turn, query, response, event, open, notice = "notice" } = operation;
  const headersOf = (all: Record<string, string>): [string, object][] =>
    Object.entries(turn ? all : {}).map(([name, description]) => [name, { description, schema: text }]);
  const parameters = [
    ...Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => ({ name, in: "path", required: true, schema: text })),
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
    requestBody: body && {
      required: true,
      content: body === "file" ? { "*/*": {} } : { "application/json": media(body, "input") },
    },
    responses: {
      200: { description: summary, headers: Object.fromEntries(headersOf(answerHeaders)), content },
      default: { $ref: `#/components/responses/${notice}` },
    },
  };
}

function media(schema: z.ZodType, io: "input" | "output"): { schema: unknown } {
  return { schema: { ...z.toJSONSchema(schema, { io }), $schema: undefined } };
}
