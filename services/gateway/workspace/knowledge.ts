import { z } from "zod";
import { limits } from "../../../cells/documents/limits.ts";
import { knowledgeLimits, provenances, statuses } from "../../../cells/knowledge/entry.ts";
import { forbidden } from "../../../cells/knowledge/review.ts";
import { type Curator, propose, remove, retire, review } from "../../knowledge/curating.ts";
import { entryAccess, findEntry, searchEntries } from "../../knowledge/finding.ts";
import { entrySchema, shownEntry } from "../../knowledge/shown.ts";
import { entryText } from "../../knowledge/text.ts";
import { authenticate, keyOf } from "../context.ts";
import { type Request, route } from "./route.ts";

const expires = z
  .union(
    [z.iso.date(), z.iso.datetime({ offset: true })],
    "must be a day as YYYY-MM-DD, or a time such as 2030-03-01T09:30:00Z",
  )
  .optional()
  .describe("A UTC day or a time. Default: `assistant.knowledge.days` after its approval.");

const momentOf = (written: string | undefined): number | undefined => (written ? Date.parse(written) : undefined);

const proposalSchema = z.strictObject({
  text: entryText.optional().describe(`Up to ${knowledgeLimits.chars} characters. Default: the source's.`),
  provenance: z.enum(["person", "model"]).default("person").describe("Who wrote `text`."),
  label: z.string().max(64).optional().describe("Default: the source's for a copy, and otherwise your clearance."),
  source: z
    .strictObject({
      document: z
        .string()
        .min(1)
        .max(limits.nameLength)
        .regex(/^\P{Cc}*$/u),
      passage: z.int().min(1).optional(),
    })
    .optional(),
  expires,
});

const listQuery = z.strictObject({
  status: z.enum(statuses).optional(),
  provenance: z.enum(provenances).optional(),
  after: z
    .string()
    .regex(/^\d{1,15}\.[\w-]{1,64}$/)
    .optional()
    .describe("The `next` of the page before."),
  limit: z.coerce.number().int().min(1).max(500).default(100),
});

const searchQuery = z.strictObject({
  q: z.string().trim().min(1).max(limits.queryLength),
  limit: z.coerce.number().int().min(1).max(20).default(10),
});

const verdictSchema = z.strictObject({
  approve: z.boolean(),
  hash: z.string().max(64).describe("The entry's, as it was shown to the reviewer."),
  expires,
});

async function curatorOf({ keys, reply }: Request<object>): Promise<Curator & { agent: boolean }> {
  const { principal, key, agent } = await authenticate(keys, keyOf(reply.request.headers));
  return { principal, key, agent: Boolean(agent) };
}

const [all, one] = ["/v1/knowledge", "/v1/knowledge/{id}"];

export const knowledgeRoutes = [
  route(
    {
      method: "post",
      path: all,
      id: "addKnowledge",
      summary: "Adds a candidate entry",
      body: proposalSchema,
      response: entrySchema,
    },
    "assist",
    async (request) => {
      const { provenance, expires, ...given } = request.body;
      // What an agent's key adds is a model's, whatever it says.
      const by = (await curatorOf(request)).agent ? "model" : provenance;
      const entry = await propose(request, request.who, { ...given, by, expiresAtMs: momentOf(expires) });
      return shownEntry(request.cell, request.who, entry);
    },
  ),
  route(
    {
      method: "get",
      path: all,
      id: "listKnowledge",
      summary: "The entries that the caller may read, the newest first",
      query: listQuery,
      response: z.object({ entries: z.array(entrySchema), next: z.string().nullable() }),
    },
    "keep",
    async ({ cell, store, who, standing, query: { status, provenance, after, limit } }) => {
      const [atMs, id] = after?.split(".") ?? [];
      const found = await store.listEntries(entryAccess(cell, { ...standing, user: who.user }), {
        statuses: status && [status],
        provenances: provenance && [provenance],
        before: id ? { createdAtMs: Number(atMs), id } : undefined,
        limit: limit + 1,
      });
      const last = found.length > limit ? found[limit - 1] : undefined;
      const entries = found.slice(0, limit).map((entry) => shownEntry(cell, who, entry));
      return { entries, next: last ? `${last.createdAtMs}.${last.id}` : null };
    },
  ),
  route(
    {
      method: "get",
      path: `${all}/search`,
      id: "searchKnowledge",
      summary: "The active entries and candidates that best match a text",
      query: searchQuery,
      response: z.object({ entries: z.array(entrySchema) }),
    },
    "keep",
    async (request) => {
      const { cell, who, query } = request;
      const found = await searchEntries(request, who, query.q, query.limit);
      return { entries: found.map((entry) => shownEntry(cell, who, entry)) };
    },
  ),
  route(
    { method: "get", path: one, id: "getKnowledge", summary: "One entry", response: entrySchema },
    "keep",
    async (request) => {
      const { cell, who, standing, params } = request;
      return shownEntry(cell, who, await findEntry(request, { ...standing, user: who.user }, params.id));
    },
  ),
  route(
    {
      method: "post",
      path: `${one}/review`,
      id: "reviewKnowledge",
      summary: "Approves, renews or rejects an entry",
      body: verdictSchema,
      response: entrySchema,
    },
    "keep",
    async (request) => {
      const [by, { expires, ...verdict }] = [await curatorOf(request), request.body];
      if (by.agent) throw forbidden("A review is a person's, and this key was made for an agent.");
      const entry = await review(request, by, request.params.id, { ...verdict, expiresAtMs: momentOf(expires) });
      return shownEntry(request.cell, request.who, entry);
    },
  ),
  route(
    {
      method: "post",
      path: `${one}/retire`,
      id: "retireKnowledge",
      summary: "Takes an entry out of use, and keeps its record",
      response: entrySchema,
    },
    "keep",
    async (request) =>
      shownEntry(request.cell, request.who, await retire(request, await curatorOf(request), request.params.id)),
  ),
  route(
    {
      method: "delete",
      path: one,
      id: "deleteKnowledge",
      summary: "Deletes an entry, and withholds the answers that drew on it",
      response: z.object({ deleted: z.literal(true) }),
    },
    "keep",
    async (request) => {
      await remove(request, await curatorOf(request), request.params.id);
      return { deleted: true as const };
    },
  ),
];
