import { hash } from "node:crypto";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { Member } from "../../cells/fabric/member.ts";
import type { Placement, Preference } from "../../cells/fabric/placement.ts";
import { buildOf } from "../../cells/fabric/protocol.ts";
import type { Field } from "../../cells/turn/contents.ts";
import { unsatisfiable } from "../../cells/turn/elsewhere.ts";
import { labelInPassing } from "../../cells/turn/guards.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { siteOf, standingOf } from "../../cells/turn/site.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import { ForwardRequestSchema, ForwardResponseSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import { version } from "../config/version.ts";
import type { FabricNode } from "../fabric/node.ts";
import { Unreachable } from "../fabric/peers.ts";
import { keyOf, type TurnContext } from "./context.ts";
import type { Arrival, Parsed } from "./take-turn.ts";
import { heededFields, isMisunderstanding, passedHeaders } from "./understanding.ts";

const maxTries = 3;
const taggedChars = 1024;

type Context = TurnContext & { fabric: FabricNode };

type Passage = { turn: Turn; arrival: Arrival; parsed: Parsed; body: Buffer };

/** Places a turn, and if that is on another cell, sees it answered there. Returns false if it is to run here. */
export async function forwardIfPlaced(context: Context, passage: Passage): Promise<boolean> {
  const { fabric, cell } = context;
  const { turn, arrival, parsed } = passage;
  const { principal, neverDegrade, forwardedBy } = turn.caller;
  const contents = parsed.contents();
  const tag = parsed.purpose === "chat" ? conversationTag(keyOf(arrival.headers), contents.fields) : undefined;
  const avoid = new Set<Member>();
  const preference: Preference = {
    avoid,
    conversation: contents.fields.some(({ role }) => role === "assistant") ? tag : undefined,
  };
  const wish = { model: parsed.model, purpose: parsed.purpose, needs: contents.needs, degrade: !neverDegrade };
  const place = (): Placement => fabric.place(principal, { ...wish, label: turn.label }, preference);

  // A turn makes one hop at most.
  let placement: Placement = forwardedBy ? { kind: "here" } : place();
  if (placement.kind !== "here" && labelInPassing(turn, contents)) placement = place();
  let failure: Fault | undefined;
  for (let tries = 1; placement.kind === "forward" && tries <= maxTries; tries++) {
    const { to, model } = placement;
    if (tag !== undefined) fabric.members.sent(tag, to);
    const outcome = await handOver(context, passage, to);
    if (!outcome) {
      cell.observer.forwarded?.(turn);
      return true;
    }
    // A link that lost one packet is made again, once.
    if (outcome !== "lost" || tries > 1) avoid.add(to);
    if (isMisunderstanding(outcome))
      for (const member of fabric.members.all()) if (buildOf(member) === buildOf(to)) avoid.add(member);
    failure =
      outcome === "lost"
        ? undefined
        : new Fault({ ...outcome.notice, message: `${to.cell} cannot take the turn. ${outcome.message}` });
    preference.model ??= model;
    placement = place();
  }
  if (placement.kind === "absent")
    throw new Fault(
      notice("model_unavailable", `${placement.host.cell}, which has the model, is down, draining or out of reach.`),
    );
  if (placement.kind !== "here")
    throw failure ?? new Fault(unsatisfiable(cell, standingOf(cell, turn.policy, principal, turn.label)));
  // This cell would only say that it has no such model.
  const hasModel = parsed.model === "auto" ? cell.catalog.size > 0 : cell.catalog.has(parsed.model);
  if (isMisunderstanding(failure) && !hasModel) throw failure;
  if (tag !== undefined) fabric.presence.answered(tag);
  return false;
}

/** Keyed by the caller's secret, since heartbeats show tags to all of NATS. */
function conversationTag(key: string | undefined, fields: Field[]): number {
  const opening = fields.find(({ role }) => role === "user")?.text.slice(0, taggedChars);
  return hash("sha256", `${key}\n${opening}`, "buffer").readUInt32BE();
}

/** Returns a failure only if the client has been sent nothing, so that two answers are never spliced. */
async function handOver(
  { fabric, cell, hops }: Context,
  { turn, arrival, body }: Passage,
  to: Member,
): Promise<Fault | "lost" | undefined> {
  const { outlet, signal } = arrival;
  const hop = hops("forward", cell.observer.traceparentOf?.(turn) ?? turn.caller.traceparent, {
    "cloister.peer": to.cell,
    "cloister.workspace": turn.caller.principal.workspace,
  });
  const headers: Record<string, string> = { "x-api-key": arrival.holder.pass?.() ?? keyOf(arrival.headers) ?? "" };
  for (const name of passedHeaders) if (arrival.headers[name]) headers[name] = String(arrival.headers[name]);
  if (hop.traceparent) headers.traceparent = hop.traceparent;
  const request = create(ForwardRequestSchema, {
    via: turn.caller.via,
    headers,
    body,
    sovereign: siteOf(cell).tier !== "full",
    heeded: to.version === version ? [] : heededFields(turn.caller.via, body),
  });
  let whole = false;
  to.turns++;
  try {
    for await (const bytes of fabric.peers.call(to, "forward", toBinary(ForwardRequestSchema, request), signal)) {
      const response = fromBinary(ForwardResponseSchema, bytes);
      if (response.status) outlet.start(response.status, { ...response.headers, "x-cloister-forwarded-by": cell.id });
      whole = response.last;
      await outlet.write(response.body, whole);
    }
    if (!whole) throw new Unreachable();
    return undefined;
  } catch (error) {
    // A cell that has begun to answer has the turn on disk. Of any other, nothing is known.
    if (whole || (outlet.started && signal.aborted && !(signal.reason instanceof Fault))) return undefined;
    hop.failed(error);
    if (signal.aborted) throw error;
    if (outlet.started)
      throw new Fault(notice("model_unavailable", `The cell ${to.cell} was lost before its answer ended.`));
    if (error instanceof Unreachable) return "lost";
    if (error instanceof Fault && error.notice.code === "overloaded") return error;
    throw error;
  } finally {
    to.turns = Math.max(0, to.turns - 1);
    hop.end();
  }
}
