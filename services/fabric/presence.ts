import { randomBytes } from "node:crypto";
import type { Member, Offer } from "../../cells/fabric/member.ts";
import { ownProtocols } from "../../cells/fabric/protocol.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { version } from "../config/version.ts";

export type Activity = {
  url: string;
  running: { draining: boolean; count: number };
  offers(): ReadonlyMap<string, Offer>;
};

const maxConversations = 32;

/** What this process says of itself. Until it serves, it offers nothing and counts as draining. */
export class Presence {
  readonly instance = randomBytes(12).toString("hex");
  versions = { policyVersion: 0, revocationsVersion: 0 };
  activity: Activity = { url: "", running: { draining: true, count: 0 }, offers: () => new Map() };
  /** Where it listens itself, whatever stands in front. */
  listeners: { http: string; admin?: string | undefined } = { http: "" };
  readonly conversations = new Set<number>();
  readonly #cell: CellConfig["cell"];

  constructor(cell: CellConfig["cell"]) {
    this.#cell = cell;
  }

  answered(conversation: number): void {
    this.conversations.delete(conversation);
    this.conversations.add(conversation);
    if (this.conversations.size > maxConversations)
      this.conversations.delete(this.conversations.values().next().value as number);
  }

  member(): Member {
    const { id: cell, region = null, clearance = null, tier } = this.#cell;
    const { url, running, offers } = this.activity;
    const { instance, conversations } = this;
    const load = { draining: running.draining, turns: running.count };
    return {
      instance,
      cell,
      region,
      clearance,
      tier,
      url,
      version,
      protocols: ownProtocols,
      ...load,
      ...this.versions,
      catalog: offers(),
      conversations,
    };
  }
}
