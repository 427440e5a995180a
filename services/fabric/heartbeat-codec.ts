import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Certificate } from "../../cells/fabric/certificate.ts";
import type { Member, Offer } from "../../cells/fabric/member.ts";
import { isCompatible } from "../../cells/fabric/protocol.ts";
import { tiers } from "../../cells/policy/words.ts";
import { attachmentKinds } from "../../cells/turn/message.ts";
import type * as wire from "../../proto/cloister/fabric/v1/fabric_pb.ts";

export function encodeMember(member: Member): Omit<MessageInitShape<typeof wire.HeartbeatSchema>, "$typeName"> {
  const { instance, url, version, tier, draining, turns } = member;
  const offers = Array.from(member.catalog.values(), ({ listing, digest, loaded }) => ({
    name: listing.name,
    embedding: listing.purpose === "embedding",
    purposeKnown: listing.purposeKnown,
    accepts: listing.accepts,
    relay: listing.route === "relay",
    region: listing.region ?? undefined,
    clearance: listing.clearance ?? undefined,
    digest: digest ?? undefined,
    loaded,
  }));
  const { newest: newestProtocol, oldest: oldestProtocol } = member.protocols;
  return {
    instance,
    url,
    version,
    newestProtocol,
    oldestProtocol,
    tier,
    draining,
    turns,
    offers,
    conversations: [...member.conversations],
  };
}

export function decodeMember(
  heartbeat: wire.Heartbeat,
  { cell, region, clearance }: Certificate,
  versions: Pick<Member, "policyVersion" | "revocationsVersion">,
): Member {
  const { instance, url, version, turns } = heartbeat;
  const protocols = { oldest: heartbeat.oldestProtocol || 1, newest: heartbeat.newestProtocol || 1 };
  const draining = heartbeat.draining || !isCompatible(protocols);
  const tier = tiers.find((known) => known === heartbeat.tier) ?? "off";
  const catalog = new Map(heartbeat.offers.map((offer) => [offer.name, decodeOffer(offer)]));
  const conversations = new Set(heartbeat.conversations);
  return {
    instance,
    cell,
    region,
    clearance,
    tier,
    url,
    version,
    protocols,
    draining,
    turns,
    ...versions,
    catalog,
    conversations,
  };
}

function decodeOffer(offer: wire.Offer): Offer {
  const { name, purposeKnown, region = null, clearance = null, digest = null, loaded } = offer;
  const purpose = offer.embedding ? "embedding" : "chat";
  const accepts = attachmentKinds.filter((kind) => offer.accepts.includes(kind));
  const route = offer.relay ? "relay" : "local";
  return { listing: { name, purpose, purposeKnown, accepts, route, region, clearance }, digest, loaded };
}
