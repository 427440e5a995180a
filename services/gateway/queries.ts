import type { FastifyInstance, FastifyRequest } from "fastify";
import { z } from "zod";
import { explain } from "../../cells/policy/explain.ts";
import type { Member } from "../../cells/policy/policy.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { modelsOfferedTo } from "../../cells/turn/offer.ts";
import { standingOf } from "../../cells/turn/site.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { dimensions } from "../store/usage-query.ts";
import { authenticate, type GatewayContext } from "./context.ts";
import { validate } from "./json-body.ts";

/** OpenAI's fields, then Anthropic's: each client ignores the other's. */
export const modelSchema = z.object({
  id: z.string(),
  object: z.literal("model"),
  created: z.int(),
  owned_by: z.string(),
  type: z.literal("model"),
  display_name: z.string(),
  created_at: z.iso.datetime(),
  lifecycle: z.literal("active"),
});

export const modelListSchema = z.object({
  object: z.literal("list"),
  data: z.array(modelSchema),
  has_more: z.literal(false),
  first_id: z.string().nullable(),
  last_id: z.string().nullable(),
});

export const usageQuerySchema = z.strictObject({
  scope: z.enum(["user", "workspace"]).default("user").describe("`workspace` is for its owners."),
  by: z.enum(dimensions).optional().describe("Adds `groups`."),
  from: z.iso.date().optional().describe("The first UTC day."),
  to: z.iso.date().optional().describe("The last UTC day."),
  model: z.string().optional(),
  agent: z.string().optional(),
  session: z.string().optional(),
});

const totals = z.object({
  inputTokens: z.int(),
  cachedTokens: z.int(),
  outputTokens: z.int(),
  cost: z.number(),
  turns: z.int(),
});

export const usageSchema = totals.extend({
  groups: z.array(totals.extend({ name: z.string() })).optional(),
  truncated: z.boolean().optional().describe("There were more than 1,000 groups."),
});

/** The calls that read, and are no turn. */
export function registerQueries(app: FastifyInstance, { cell, keys, store, trust }: GatewayContext): void {
  const created = Math.floor(cell.nowMs() / 1000);
  const createdAt = new Date(created * 1000).toISOString();

  async function asker(request: FastifyRequest): Promise<Principal & Member> {
    const { principal } = await authenticate(keys, request.raw);
    const member = cell.policy().workspaces.get(principal.workspace)?.members.get(principal.user);
    if (!member) throw new Fault(explain("not_member", standingOf(cell, cell.policy(), principal)));
    return { ...principal, ...member };
  }

  async function models(request: FastifyRequest): Promise<z.output<typeof modelSchema>[]> {
    const offered = modelsOfferedTo(cell, await asker(request)).map(
      ({ listing, runtime }) => [listing.name, runtime] as const,
    );
    const all = offered.length > 0 ? [...offered, ["auto", "cloister"] as const] : [];
    return all.map(([id, owner]) => ({
      id,
      object: "model",
      created,
      owned_by: owner,
      type: "model",
      display_name: id,
      created_at: createdAt,
      lifecycle: "active",
    }));
  }

  app.get("/v1/models", async (request): Promise<z.output<typeof modelListSchema>> => {
    const data = await models(request);
    return { object: "list", data, has_more: false, first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null };
  });

  app.get<{ Params: { "*": string } }>("/v1/models/*", async (request) => {
    const model = (await models(request)).find(({ id }) => id === request.params["*"]);
    if (!model) throw new Fault(notice("model_not_found", "No model of that name is offered to this key."));
    return model;
  });

  app.get("/v1/usage", async (request) => {
    const { workspace, user, role } = await asker(request);
    const { scope, by, from, to, ...filters } = validate(usageQuerySchema, request.query);
    if (scope === "workspace" && role !== "owner")
      throw new Fault(notice("forbidden", "Only an owner may read the workspace's usage."));
    return store.readUsage({
      where: { ...filters, workspace, user: scope === "user" ? user : undefined },
      by,
      from,
      to,
    });
  });

  app.get<{ Params: { id: string } }>("/v1/receipts/:id", async (request) => {
    // No membership is asked for: someone who was turned away may still prove it.
    const { principal } = await authenticate(keys, request.raw);
    const found = await store.findLeaf(request.params.id);
    if (found?.principal === principal.id) return found.bundle;
    const recovery = "Use a key of the user who asked. A receipt exists once its turn has ended.";
    throw new Fault(notice("not_found", "This user has no receipt of that id.", { recovery }));
  });

  app.get("/v1/trust", async () => trust);
}
