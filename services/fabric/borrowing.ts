import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import type { Lender } from "../../cells/fabric/placement.ts";
import type { GuardedModel } from "../../cells/guard/cleared.ts";
import type { Embeddings, ModelCall, ModelEvent } from "../../cells/turn/model.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { CatalogEntry, FabricView } from "../../cells/turn/ports.ts";
import type { Who, Wish } from "../../cells/turn/site.ts";
import {
  BorrowRequestSchema,
  type BorrowResponse,
  BorrowResponseSchema,
} from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import { decodeEmbeddings, decodeEvent } from "../wire/answer.ts";
import { encodeChatRequest, encodeEmbeddingRequest } from "../wire/request.ts";
import type { FabricNode } from "./node.ts";
import { type Peers, Unreachable } from "./peers.ts";

/** Enough to outlive one lender, and few enough to keep a receipt small. */
const maxLenders = 2;

type Request = NonNullable<MessageInitShape<typeof BorrowRequestSchema>["request"]>;

/** The fabric as a turn sees it. */
export function fabricView(node: FabricNode): FabricView {
  const { cell } = node.authority.identity.certificate;
  return {
    refusal: () => node.refusal,
    cutOff: () => node.state === "cut_off",
    addressOf: (wanted) =>
      node.members
        .all()
        .filter(({ cell, url }) => cell === wanted && url)
        .sort((one, other) => Number(one.draining) - Number(other.draining))[0]?.url,
    inside: (who, label) => node.placer.inside(node.policy, who, label),
    lenders(who, wish): CatalogEntry[] {
      const [name = "", named] = wish.model.split("@");
      // Vectors must always come from the same model, so that one is borrowed only by name.
      if (named === undefined && wish.purpose === "embedding") return [];
      const only = named === undefined ? {} : { name, ...(named && { cell: named }) };
      return node.placer
        .lenders(node.policy, cell, who, wish, only, maxLenders)
        .map((lender) => entryOf(node.peers, lender, who, wish));
    },
  };
}

function entryOf(
  peers: Peers,
  { member, offer }: Lender,
  { user, workspace, groups = [] }: Who,
  { label = "" }: Wish,
): CatalogEntry {
  const { cell, region, clearance } = member;
  const { name } = offer.listing;

  async function* borrow(
    request: Request,
    { principal, traceparent, signal }: ModelCall,
  ): AsyncGenerator<BorrowResponse> {
    const asked = create(BorrowRequestSchema, {
      workspace,
      user,
      groups,
      principal,
      label,
      model: name,
      traceparent,
      request,
    });
    member.turns++;
    try {
      for await (const answer of peers.call(member, "borrow", toBinary(BorrowRequestSchema, asked), signal))
        yield fromBinary(BorrowResponseSchema, answer);
    } catch (error) {
      throw error instanceof Unreachable ? lost(cell) : error;
    } finally {
      member.turns = Math.max(0, member.turns - 1);
    }
  }

  const model: GuardedModel = {
    async *chat(request, call): AsyncGenerator<ModelEvent[]> {
      for await (const { events } of borrow({ case: "chat", value: encodeChatRequest(request) }, call))
        yield events.map(decodeEvent);
    },
    async embed(request, call): Promise<Embeddings> {
      for await (const { embeddings } of borrow({ case: "embedding", value: encodeEmbeddingRequest(request) }, call))
        if (embeddings) return decodeEmbeddings(embeddings);
      throw lost(cell);
    },
  };
  return {
    listing: { ...offer.listing, name: `${name}@${cell}`, region, clearance },
    runtime: "fabric",
    digest: offer.digest,
    model,
  };
}

function lost(cell: string): Fault {
  return new Fault(notice("model_unavailable", `The cell ${cell}, which runs the model, cannot be reached.`));
}
