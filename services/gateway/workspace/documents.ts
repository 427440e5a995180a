import type { FastifyInstance, FastifyRequest, RouteHandlerMethod } from "fastify";
import { z } from "zod";
import { noSuchDocument } from "../../../cells/documents/keeping.ts";
import { limits } from "../../../cells/documents/limits.ts";
import { higher } from "../../../cells/policy/labels.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { knownLabel } from "../../../cells/turn/site.ts";
import type { Reader } from "../../../cells/workspace/library.ts";
import { welcome } from "../../../cells/workspace/welcome.ts";
import { listingSchema } from "../../documents/listing.ts";
import { authenticate, type GatewayContext, keyOf } from "../context.ts";
import { invalid, parseJson, validate } from "../json-body.ts";
import type { Operation } from "../operation.ts";
import { readBody } from "../read-body.ts";

const count = (most: number, usual: number): z.ZodType<number> =>
  z.coerce.number().int().min(1).max(most).default(usual);

const label = z.string().max(64).optional();

const sharingQuery = z.strictObject({
  label: label.describe("Default: the uploader's clearance, or the label that the document has."),
  readers: z.string().optional().describe("Users, groups and `party:ID`, parted by commas; `*` is every member."),
});

const sharingBody = z.strictObject({ label, readers: z.array(z.string()).optional() });

const listQuery = z.strictObject({
  after: z.string().max(1024).optional().describe("The `next` of the page before."),
  limit: count(1000, 100),
});

const readQuery = z.strictObject({ from: count(1_000_000, 1), limit: count(200, 50) });

const searchQuery = z.strictObject({ q: z.string().trim().min(1).max(limits.queryLength), limit: count(1000, 10) });

const passageSchema = z.object({
  documentId: z.string(),
  document: z.string(),
  label: z.string(),
  number: z.int().describe("Its place in the document, from 1."),
  page: z.int().optional(),
  text: z.string(),
});

const path = "/v1/documents/{name}";

export const documentOperations: Operation[] = [
  {
    method: "put",
    path,
    id: "putDocument",
    summary: "Adds or replaces a document",
    query: sharingQuery,
    body: "file",
    response: listingSchema,
  },
  {
    method: "patch",
    path,
    id: "changeDocument",
    summary: "Changes a document's label or readers, given in the query or the body",
    query: sharingQuery,
    body: sharingBody,
    response: listingSchema,
  },
  {
    method: "get",
    path,
    id: "readDocument",
    summary: "A document's passages",
    query: readQuery,
    response: z.object({ passages: z.array(passageSchema), total: z.int() }),
  },
  {
    method: "delete",
    path,
    id: "deleteDocument",
    summary: "Deletes a document",
    response: z.object({ deleted: z.literal(true) }),
  },
  {
    method: "get",
    path: "/v1/documents",
    id: "listDocuments",
    summary: "The documents that the caller may read",
    query: listQuery,
    response: z.object({ documents: z.array(listingSchema), next: z.string().nullable() }),
  },
  {
    method: "get",
    path: "/v1/search",
    id: "search",
    summary: `The best passages that the caller may read, at most ${limits.results}`,
    query: searchQuery,
    response: z.object({ results: z.array(passageSchema) }),
  },
];

type Call = { reader: Reader; name: string; query: unknown; body(maxBytes: number): Promise<Buffer> };

export function registerDocuments(app: FastifyInstance, context: GatewayContext): void {
  const { documents, maxBodyBytes } = context;
  const [assist, keep] = [guarded(context, "assist"), guarded(context, "keep")];
  app.put(
    "/v1/documents/*",
    assist(({ reader, name, query, body }) => documents.put(reader, name, wishesOf(query), () => body(maxBodyBytes))),
  );
  app.patch(
    "/v1/documents/*",
    keep(async ({ reader, name, query, body }) => {
      const sent = await body(2 ** 20);
      const wishes = { ...wishesOf(query), ...(sent.length > 0 && validate(sharingBody, parseJson(sent))) };
      if (wishes.label === undefined && !wishes.readers) throw invalid("Give a `label`, `readers` or both.");
      return documents.change(reader, name, wishes);
    }),
  );
  app.get(
    "/v1/documents/*",
    keep(async ({ reader, name, query }) => {
      const { from, limit } = validate(readQuery, query);
      return (await documents.read(reader, name, from, limit)) ?? Promise.reject(noSuchDocument());
    }),
  );
  app.delete(
    "/v1/documents/*",
    keep(({ reader, name }) => documents.remove(reader, name).then(() => ({ deleted: true }))),
  );
  app.get(
    "/v1/documents",
    keep(({ reader, query }) => {
      const { after, limit } = validate(listQuery, query);
      return documents.list(reader.principal, after, limit);
    }),
  );
  app.get(
    "/v1/search",
    assist(async ({ reader, query }) => {
      const { q, limit } = validate(searchQuery, query);
      return { results: await documents.search(reader, q, limit) };
    }),
  );
}

function wishesOf(query: unknown): z.output<typeof sharingBody> {
  const { label, readers } = validate(sharingQuery, query);
  return { label, readers: readers?.split(",").flatMap((reader) => reader.trim() || []) };
}

/** Lets a call in before anything of its body is read, and counts it among the running turns. */
function guarded(
  { cell, keys, running, fabric }: GatewayContext,
  purpose: "assist" | "keep",
): (handle: (call: Call) => Promise<unknown>) => RouteHandlerMethod {
  return (handle) => async (request: FastifyRequest, reply) => {
    const { principal, key } = await authenticate(keys, keyOf(request.headers));
    if (fabric?.charter.behind) await fabric.caughtUp();
    const { policy, workspace } = welcome(cell, principal, purpose);
    const declared = request.headers["x-cloister-label"] as string | undefined;
    const label = higher(policy.labels, workspace.floor, knownLabel(policy, declared ?? workspace.floor));
    const slot = running.enter(key);
    const left = (): void => slot.controller.abort(new Fault(notice("invalid_request", "The caller left.")));
    reply.header("x-cloister-cell", cell.id).raw.on("close", () => reply.raw.writableFinished || left());
    try {
      return await handle({
        reader: { principal, key, label, signal: slot.controller.signal },
        name: (request.params as { "*"?: string })["*"] ?? "",
        query: { ...(request.query as object) },
        body: (maxBytes) => readBody(request.raw, maxBytes, (bytes) => running.hold(slot, bytes)),
      });
    } finally {
      running.leave(slot);
    }
  };
}
