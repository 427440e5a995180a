import type { Tier } from "../policy/words.ts";
import type { ModelListing } from "../turn/site.ts";
import type { Protocols } from "./protocol.ts";

/** A model as its cell announces it. */
export type Offer = { listing: ModelListing; digest: string | null; loaded: boolean };

/** One live process of a cell. Its cell, region and clearance are the root's word; the rest is its own. */
export type Member = {
  /** New at each start. */
  instance: string;
  cell: string;
  region: string | null;
  clearance: string | null;
  tier: Tier;
  /** Where clients reach it. */
  url: string;
  version: string;
  protocols: Protocols;
  /** It is sent no turns. So is one that shares no protocol with this process. */
  draining: boolean;
  /** Running or queued. */
  turns: number;
  policyVersion: number;
  revocationsVersion: number;
  /** In order of preference. */
  catalog: ReadonlyMap<string, Offer>;
  /** Tags of the conversations that it answered last. */
  conversations: Set<number>;
};
