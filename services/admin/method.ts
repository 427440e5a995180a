import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { z } from "zod";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { AdminService } from "../../proto/cloister/admin/v1/admin_pb.ts";
import type { Caller } from "./callers.ts";
import type { AdminContext } from "./context.ts";
import type { Replicas } from "./replicas.ts";

type Described = typeof AdminService.method;

export type MethodName = keyof Described;
export type Request<Name extends MethodName> = MessageShape<Described[Name]["input"]>;
export type Answer<Name extends MethodName> = MessageInitShape<Described[Name]["output"]>;

/** What a handler has to hand. */
export type Call = AdminContext & Omit<Caller, "leave"> & { replicas: Replicas };

export type Handler<Name extends MethodName> = (
  request: Request<Name>,
  call: Call,
) => Described[Name]["methodKind"] extends "unary" ? Promise<Answer<Name>> : AsyncIterable<Answer<Name>>;

/** In proto3 an empty string is a field that was left out. */
export function unlessEmpty<Schema extends z.ZodType>(schema: Schema): z.ZodPreprocess<z.ZodOptional<Schema>> {
  return z.preprocess((value) => value || undefined, schema.optional());
}

export const nameField = unlessEmpty(z.string().max(256));

export const limitField = z
  .int()
  .max(1000)
  .transform((limit) => limit || 100);

export function refusal(code: "invalid_request" | "not_found", message: string, recovery: string): Fault {
  return new Fault(notice(code, message, { recovery }));
}
