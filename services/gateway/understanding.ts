import type { z } from "zod";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { ForwardRequest } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import { version } from "../config/version.ts";
import { hasUnknownFields } from "../wire/unknown-fields.ts";
import { messagesRequestSchema } from "./anthropic/schema.ts";
import { embeddingRequestSchema } from "./embeddings.ts";
import { parseJson } from "./json-body.ts";
import { chatRequestSchema } from "./openai-chat/schema.ts";
import { responsesRequestSchema } from "./openai-responses/schema.ts";

export const passedHeaders = ["x-cloister-label", "x-cloister-degrade", "x-cloister-agent", "x-cloister-session"];

const knownHeaders = new Set([...passedHeaders, "x-api-key", "traceparent"]);

/** By each endpoint's `via`. */
export const requestSchemas = new Map<string, z.ZodObject>([
  ["chat.completions", chatRequestSchema],
  ["responses", responsesRequestSchema],
  ["messages", messagesRequestSchema],
  ["embeddings", embeddingRequestSchema],
]);

/** The body's fields that this version would act on. A cell passes over the others, so an older one must be told. */
export function heededFields(via: string, body: Buffer): string[] {
  const { shape } = requestSchemas.get(via) as z.ZodObject;
  return Object.keys(parseJson(body) as object).filter((field) => Object.hasOwn(shape, field));
}

/** Throws, before anything is recorded, unless this version understands all that the forwarder did. */
export function requireUnderstood(request: ForwardRequest): void {
  const { via, headers, heeded, body } = request;
  const schema = requestSchemas.get(via);
  const understood =
    schema &&
    !hasUnknownFields(request) &&
    Object.keys(headers).every((name) => knownHeaders.has(name)) &&
    heeded.every((field) => Object.hasOwn(schema.shape, field)) &&
    (heeded.length === 0 || schema.safeParse(parseJson(Buffer.from(body))).success);
  if (understood) return;
  const recovery = "Try again when the cells have been upgraded, or leave out what is new.";
  const message = `It runs Cloister ${version}, which does not understand all of this request.`;
  throw new Fault(notice("overloaded", message, { param: "version", recovery }));
}

/** Then no process of that version would do better. */
export const isMisunderstanding = (outcome: unknown): boolean =>
  outcome instanceof Fault && outcome.notice.param === "version";
