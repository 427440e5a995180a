import type { FastifyInstance, FastifyRequest } from "fastify";
import { z } from "zod";
import { explain } from "../../cells/policy/explain.ts";
import { memberOf } from "../../cells/policy/people.ts";
import type { Member } from "../../cells/policy/policy.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { modelsOfferedTo } from "../../cells/turn/offer.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import { standingOf } from "../../cells/turn/site.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { type Dimension, dimensions, sumUsage, type UsageReport } from "../store/usage-query.ts";
import { authenticate, type GatewayContext, keyForOthers, keyOf } from "./context.ts";
import { validate } from "./json-body.ts";
import { receiptsOf, receiptsQuerySchema } from "./own-receipts.ts";
import { otherCells, sharedRead } from "./shared-read.ts";
import { whyFor, whyQuerySchema } from "./why.ts";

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
  cells: z.array(z.string()).optional().describe("In a fabric, the cells that were live and are counted."),
  truncated: z.boolean().optional().describe("There were more than 1,000 groups."),
});

function requireMember(cell: Cell, who: Principal): Member {
  const member = memberOf(cell.policy().workspaces.get(who.workspace), who);
  if (!member) throw new Fault(explain("not_member", standingOf(cell, cell.policy(), who)));
  return member;
}

/** What this cell has counted. */
export async function usageOf(
  { cell, store }: Pick<GatewayContext, "cell" | "store">,
  who: Principal,
  { scope, by, from, to, ...filters }: z.output<typeof usageQuerySchema>,
): Promise<UsageReport> {
  if (scope === "workspace" && requireMember(cell, who).role !== "owner")
    throw new Fault(notice("forbidden", "Only an owner may read the workspace's usage."));
  const where = { ...filters, workspace: who.workspace, user: scope === "user" ? who.user : undefined };
  return store.readUsage({ where, by, from, to });
}

/** The calls that read, and are no turn. */
export function registerQueries(app: FastifyInstance, { cell, keys, store, fabric }: GatewayContext): void {
  const created = Math.floor(cell.nowMs() / 1000);
  const createdAt = new Date(created * 1000).toISOString();

  async function asker(key: string | undefined): Promise<Principal> {
    const { principal } = await authenticate(keys, key);
    const unfit = fabric?.refusal;
    if (unfit) throw unfit;
    requireMember(cell, principal);
    return principal;
  }

  async function models(request: FastifyRequest): Promise<z.output<typeof modelSchema>[]> {
    const offered = modelsOfferedTo(cell, await asker(keyOf(request.headers))).map(
      ({ name, runtime }) => [name, runtime] as const,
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

  app.get("/v1/why", async ({ headers, query }) =>
    whyFor({ cell, fabric }, await asker(keyOf(headers)), validate(whyQuerySchema, query)),
  );

  // No membership is asked for: someone who was turned away may still find the proof of it.
  app.get("/v1/receipts", async ({ headers, query }) =>
    receiptsOf(store, (await authenticate(keys, keyOf(headers))).principal, validate(receiptsQuerySchema, query)),
  );

  async function ownUsage(key: string | undefined, query: unknown): Promise<UsageReport> {
    return usageOf({ cell, store }, await asker(key), validate(usageQuerySchema, query));
  }

  const usageFrom = sharedRead(fabric?.peers, "usage", ownUsage);
  app.get<{ Querystring: { by?: Dimension } }>("/v1/usage", async ({ headers, query }) => {
    const key = keyOf(headers);
    const own = await ownUsage(key, query);
    if (!fabric) return own;
    const others = [...otherCells(fabric.peers).values()];
    const shown = await keyForOthers(keys, key);
    const reports = await Promise.all(others.map((member) => usageFrom(member, shown, query).catch(() => undefined)));
    const cells = [cell.id, ...others.flatMap((member, at) => (reports[at] ? member.cell : []))];
    return { ...sumUsage([own, ...reports.filter((report) => report !== undefined)], query.by), cells };
  });
}
