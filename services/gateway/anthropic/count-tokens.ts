import type { RouteHandlerMethod } from "fastify";
import type { z } from "zod";
import { likelyTokens, sizeOf } from "../../../cells/turn/estimate.ts";
import { requireWelcome } from "../../../cells/turn/offer.ts";
import { validateWith } from "../checked-request.ts";
import { authenticate, type GatewayContext, keyOf } from "../context.ts";
import { parseJson } from "../json-body.ts";
import { readBody } from "../read-body.ts";
import type { tokenCountSchema } from "./answer-schema.ts";
import { toChatRequest } from "./request.ts";
import { countRequestSchema, recoveries } from "./schema.ts";

/** No model is asked, so this is no turn. Its body is content all the same, and is let in as a turn's is. */
export function countTokensRoute(
  { cell, keys, running, fabric }: GatewayContext,
  maxBodyBytes: number,
): RouteHandlerMethod {
  return async ({ raw: request }): Promise<z.output<typeof tokenCountSchema>> => {
    const { key, principal } = await authenticate(keys, keyOf(request.headers));
    if (fabric?.charter.behind) await fabric.caughtUp();
    requireWelcome(cell, principal);
    const slot = running.enter(key);
    try {
      const body = await readBody(request, maxBodyBytes, (bytes) => running.hold(slot, bytes));
      const wire = validateWith(countRequestSchema, parseJson(body), recoveries);
      return { input_tokens: likelyTokens(sizeOf(toChatRequest(wire))) };
    } finally {
      running.leave(slot);
    }
  };
}
