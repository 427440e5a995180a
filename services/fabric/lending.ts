import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { clearForLocal } from "../../cells/guard/clear.ts";
import type { Cleared, GuardedModel } from "../../cells/guard/cleared.ts";
import { explainRefusal } from "../../cells/policy/explain.ts";
import { refusalOf, route } from "../../cells/policy/route.ts";
import { type Contents, contentsOf, contentsOfEmbedding } from "../../cells/turn/contents.ts";
import type { Purpose } from "../../cells/turn/model.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import { routeFacts, standingOf } from "../../cells/turn/site.ts";
import {
  type BorrowRequest,
  BorrowRequestSchema,
  BorrowResponseSchema,
} from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import type { RunningTurns } from "../gateway/running.ts";
import type { Hops } from "../telemetry/hops.ts";
import { encodeEmbeddings, encodeEvent } from "../wire/answer.ts";
import { unreadable } from "../wire/enum-codec.ts";
import { decodeChatRequest, decodeEmbeddingRequest } from "../wire/request.ts";
import { hasUnknownFields } from "../wire/unknown-fields.ts";
import type { Handler, Peer } from "./peers.ts";

/** Runs other cells' round-trips on this cell's local models. The turn, and its receipt, stay with the borrower. */
export function lending(cell: Cell, running: RunningTurns, hops: Hops): Handler {
  return async function* (bytes, from, signal): AsyncGenerator<Uint8Array> {
    const asked = fromBinary(BorrowRequestSchema, bytes);
    if (hasUnknownFields(asked))
      throw new Fault(
        notice(
          "model_unavailable",
          `${cell.id} runs an older Cloister, which does not understand all of this request.`,
        ),
      );
    const { workspace, request } = asked;
    // One cell's word for a principal must not reach a prefix that another's has left.
    const principal = `${from.cell}/${asked.principal}`;
    const slot = running.enter(principal, signal);
    const call = { workspace, principal, borrowed: true, signal: slot.controller.signal };
    const hop = hops("lend", asked.traceparent, { "cloister.peer": from.cell, "cloister.workspace": workspace });
    try {
      if (request.case === "chat") {
        const [model, cleared] = permitted(cell, from, asked, "chat", contentsOf(decodeChatRequest(request.value)));
        for await (const events of model.chat(cleared, call)) yield answerOf({ events: events.map(encodeEvent) });
      } else {
        const contents = contentsOfEmbedding(decodeEmbeddingRequest(request.value ?? unreadable("request")));
        const [model, cleared] = permitted(cell, from, asked, "embedding", contents);
        yield answerOf({ embeddings: encodeEmbeddings(await model.embed(cleared, call)) });
      }
    } catch (error) {
      hop.failed(error);
      throw error;
    } finally {
      hop.end();
      running.leave(slot);
    }
  };
}

function answerOf(answer: MessageInitShape<typeof BorrowResponseSchema>): Uint8Array {
  return toBinary(BorrowResponseSchema, create(BorrowResponseSchema, answer));
}

/** Takes nothing on the borrower's word that this cell's own policy can decide. */
function permitted<Request>(
  cell: Cell,
  from: Peer,
  asked: BorrowRequest,
  purpose: Purpose,
  contents: Contents<Request>,
): [GuardedModel, Cleared<Request>] {
  const { model: name, label } = asked;
  const [policy, entry] = [cell.policy(), cell.catalog.get(name)];
  const unfit = cell.fabric?.refusal();
  if (unfit) throw new Fault(notice("model_unavailable", `${cell.id} lends no model now. ${unfit.message}`));
  if (refusalOf(standingOf({ ...from, tier: "sovereign" }, policy, asked, label)))
    throw new Fault(notice("forbidden", `By the policy of ${cell.id}, ${from.cell} may not hold this turn.`));
  if (!entry?.model || entry.listing.route !== "local")
    throw new Fault(notice("model_unavailable", `${cell.id} has no such local model.`));
  const facts = routeFacts(cell, policy, asked, { model: name, purpose, needs: contents.needs, degrade: false, label });
  const plan = route(facts);
  if (plan.kind === "refused") throw new Fault(explainRefusal(plan, facts));
  return [entry.model, clearForLocal(contents).request];
}
