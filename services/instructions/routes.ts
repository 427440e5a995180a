import type { FastifyInstance } from "fastify";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { bareKeyOf, type GatewayContext } from "../gateway/context.ts";
import { parseJson, validate } from "../gateway/json-body.ts";
import { readBody } from "../gateway/read-body.ts";
import { fastifyPath } from "../gateway/workspace/route.ts";
import { describeIdentity } from "../signin/me.ts";
import { instructionsAtHomes, notAdministrator } from "./homes.ts";
import { editSchema, instructionsPath } from "./operations.ts";

const maxBodyBytes = 2 ** 16;

export function registerInstructions(app: FastifyInstance, context: GatewayContext): void {
  const { cell, credentials } = context;
  const atHomes = instructionsAtHomes(context);
  app.route<{ Params: { id: string } }>({
    method: ["GET", "PUT", "DELETE"],
    url: fastifyPath(instructionsPath),
    async handler({ method, headers, raw, params: { id: organization } }, reply): Promise<unknown> {
      const key = bareKeyOf(headers) ?? "";
      const identity = await credentials.identify(key);
      if (!identity) throw new Fault(notice("unauthenticated", "You are not signed in."));
      if (!describeIdentity(cell, identity).administers.includes(organization)) throw notAdministrator();
      reply.header("cache-control", "no-store");
      if (method !== "PUT" && method !== "DELETE") return atHomes(key, { organization });
      const body =
        method === "PUT" ? validate(editSchema, parseJson(await readBody(raw, maxBodyBytes, () => {}))) : null;
      return atHomes(key, { organization, edit: { text: body?.text ?? null, changedAtMs: cell.nowMs() } });
    },
  });
}
