import type { RouteHandlerMethod } from "fastify";
import { authenticate, type GatewayContext, keyOf } from "./context.ts";
import { HttpOutlet } from "./outlet.ts";
import { readBody } from "./read-body.ts";
import { type TurnEndpoint, takeTurn } from "./take-turn.ts";

/** A turn that a client sends over HTTP. */
export function turnRoute(context: GatewayContext, maxBodyBytes: number, endpoint: TurnEndpoint): RouteHandlerMethod {
  const { keys, running } = context;
  return async ({ raw: request }, fastifyReply) => {
    const { headers } = request;
    const holder = await authenticate(keys, keyOf(headers));
    const slot = running.enter(holder.key);
    const { controller } = slot;
    const { raw: response } = fastifyReply.hijack();
    if (response.destroyed) controller.abort();
    response.on("close", () => response.writableFinished || controller.abort());
    try {
      await takeTurn(context, endpoint, {
        holder,
        headers,
        signal: controller.signal,
        outlet: new HttpOutlet(response, controller.signal),
        body: () =>
          running.paced(
            slot,
            holder.principal,
            readBody(request, maxBodyBytes, (bytes) => running.hold(slot, bytes)),
          ),
      });
    } finally {
      running.leave(slot);
    }
  };
}
