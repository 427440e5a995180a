import type { FastifyInstance } from "fastify";
import type { GatewayContext } from "../context.ts";
import type { Operation } from "../operation.ts";

export const documentOperations: Operation[] = [];

export function registerDocuments(_app: FastifyInstance, _context: GatewayContext): void {}
