import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { bundleSchema, maxChainLength, type VerificationBundle } from "../../cells/proof/bundle.ts";
import { cellOfReceipt } from "../../cells/proof/receipt-id.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { welcome } from "../../cells/workspace/welcome.ts";
import { own, visible } from "../sessions/access.ts";
import type { Found } from "../store/proof/bundles.ts";
import { authenticate, type GatewayContext, keyForOthers, keyOf } from "./context.ts";
import { invalid, validate } from "./json-body.ts";
import { receiptOf } from "./own-receipts.ts";
import { otherCells, sharedRead } from "./shared-read.ts";
import { route } from "./workspace/route.ts";

const bundleQuerySchema = z.strictObject({
  disclose: z.stringbool().default(false).describe("Adds the salts, and a session's question and answer."),
});

export const receiptQuerySchema = bundleQuerySchema.extend({
  chain: z.stringbool().default(false).describe("Adds the session's earlier receipts from the same cell."),
});

/** The ids of the messages that the asker may read now. */
async function readableIn(
  { store, sessions }: GatewayContext,
  who: Principal,
  session: string,
  from: number,
  to?: number,
): Promise<string[]> {
  const messages = await store.readMessages({ session, from, to });
  if (messages.length === 0) return [];
  return (await visible(sessions.parts, who, session, messages)).flatMap(({ id, parts }) =>
    parts[0]?.type === "withheld" ? [] : id,
  );
}

export function registerReceipts(app: FastifyInstance, context: GatewayContext): void {
  const { cell, keys, store, trust, fabric } = context;

  async function ownReceipt(key: string | undefined, id: unknown, disclose = false): Promise<VerificationBundle> {
    // No membership is asked for: someone who was turned away may still prove it.
    const { principal } = await authenticate(keys, key);
    const bundle = await receiptOf(store, principal, String(id));
    if (!disclose) return bundle;
    const { session } = JSON.parse(bundle.statement).predicate;
    // A session that has moved away has left nothing to disclose.
    if (session && (await store.findSession(session.id))) welcome(cell, principal, "keep");
    const readable =
      session?.message === undefined
        ? []
        : await readableIn(context, principal, session.id, session.message, session.message + 2);
    return (await store.findLeaf(String(id), { disclose: { readable } }))?.bundle ?? bundle;
  }

  async function ownChain(key: string | undefined, id: unknown): Promise<VerificationBundle> {
    const { principal } = await authenticate(keys, key);
    await receiptOf(store, principal, String(id));
    return whole((await store.findLeaf(String(id), { chain: maxChainLength })) as Found);
  }

  const receiptFrom = sharedRead(fabric?.peers, "receipt", ownReceipt);
  const chainFrom = sharedRead(fabric?.peers, "receipt.chain", ownChain);
  app.get<{ Params: { id: string } }>("/v1/receipts/:id", async ({ headers, query, params: { id } }, reply) => {
    const [key, keeper] = [keyOf(headers), cellOfReceipt(id)];
    const { disclose, chain } = validate(receiptQuerySchema, query);
    if (disclose && chain) throw invalid("Only a session's own bundle discloses a chain.", "disclose");
    const member = otherCells(fabric?.peers).get(keeper);
    reply.header("cache-control", "no-store");
    if (keeper === cell.id || !(member ?? fabric?.roster.unrevoked().some((each) => each.cell === keeper)))
      return chain ? ownChain(key, id) : ownReceipt(key, id, disclose);
    const shown = await keyForOthers(keys, key);
    const away = new Fault(notice("overloaded", `${keeper}, which keeps this receipt, cannot be reached.`));
    if (!member) throw away;
    // This cell may be outside the pin.
    if (disclose) {
      const recovery = `Send it to ${keeper}, at ${member.url}.`;
      throw new Fault({
        ...notice("wrong_cell", "Only the cell that keeps a receipt discloses its content.", { recovery }),
        address: member.url,
      });
    }
    return (chain ? chainFrom : receiptFrom)(member, shown, id).catch((error: unknown) =>
      Promise.reject(error instanceof Fault ? error : away),
    );
  });

  app.get("/v1/trust", async () => trust());
}

export const sessionBundleRoute = route(
  {
    method: "get",
    path: "/v1/sessions/{id}/bundle",
    id: "getSessionBundle",
    summary: "One verification bundle for all of a session's receipts",
    query: bundleQuerySchema,
    response: bundleSchema,
  },
  "keep",
  async (request) => {
    const {
      who,
      params: { id },
      query,
      store,
    } = request;
    const { previous } = { ...(await store.readWorkingSet(own(await store.findSession(id), who).id)) };
    const disclose = query.disclose ? { readable: await readableIn(request, who, id, 0) } : undefined;
    const found = previous && (await store.findLeaf(previous.id, { chain: maxChainLength, disclose }));
    // Its last turn was before a move.
    if (previous && !found) return request.reply.redirect(`/v1/receipts/${previous.id}?chain=true`, 307);
    if (!found)
      throw new Fault(
        notice("not_found", "The session has no receipt yet.", { recovery: "Ask again when a turn has ended." }),
      );
    return whole(found);
  },
);

function whole({ bundle, tooLong }: Found): VerificationBundle {
  if (!tooLong) return bundle;
  const recovery = "Fetch the receipts one by one.";
  throw new Fault(notice("too_large", `A bundle covers up to ${maxChainLength} receipts.`, { recovery }));
}
