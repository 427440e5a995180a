import type { FastifyInstance, FastifyReply } from "fastify";
import type { z } from "zod";
import type { Principal } from "../../../cells/turn/turn.ts";
import { type Welcome, welcome } from "../../../cells/workspace/welcome.ts";
import type { KeyHolder } from "../../store/keys.ts";
import { authenticate, type GatewayContext, keyOf } from "../context.ts";
import { parseJson, validate } from "../json-body.ts";
import type { Operation } from "../operation.ts";
import { readBody } from "../read-body.ts";

const maxBodyBytes = 2 ** 20;

type Schemas = { body?: z.ZodType; query?: z.ZodObject };

export type Request<Shape extends Schemas> = GatewayContext & {
  who: Principal;
  holder: KeyHolder;
  standing: Welcome;
  params: Record<"id" | "message", string>;
  body: z.output<Shape["body"]>;
  query: z.output<Shape["query"]>;
  reply: FastifyReply;
};

export type Route = { operation: Operation; register(app: FastifyInstance, context: GatewayContext): void };

export const fastifyPath = (path: string): string => path.replace(/\{(\w+)\}/g, ":$1");

/** A call on a workspace's stored content that is no turn. It is described, guarded and validated from one definition. */
export function route<const Shape extends Omit<Operation, "body"> & Schemas>(
  operation: Shape,
  purpose: Parameters<typeof welcome>[2],
  handle: (request: Request<Shape>) => Promise<z.input<Shape["response"]> | FastifyReply>,
): Route {
  const register: Route["register"] = (app, context) => {
    app[operation.method](fastifyPath(operation.path), async (request, reply) => {
      const holder = await authenticate(context.keys, keyOf(request.headers));
      const who = holder.principal;
      if (context.fabric?.charter.behind) await context.fabric.caughtUp();
      const standing = welcome(context.cell, who, purpose);
      const query = operation.query && validate(operation.query, request.query);
      const bytes = operation.body && (await readBody(request.raw, maxBodyBytes, () => {}));
      const body = operation.body && validate(operation.body, bytes?.length ? parseJson(bytes) : {});
      reply.headers({ "x-cloister-cell": context.cell.id, "cache-control": "no-store" });
      return handle({
        ...context,
        who,
        holder,
        standing,
        params: request.params,
        query,
        body,
        reply,
      } as Request<Shape>);
    });
  };
  return { operation, register };
}
