import type { Clock } from "../../cells/actor/clock.ts";
import { openDecree, type SignedDecree } from "../../cells/fabric/decree.ts";
import type { Membership } from "../../cells/fabric/membership.ts";
import { type Placement, Placer, type Preference } from "../../cells/fabric/placement.ts";
import type { Policy } from "../../cells/policy/policy.ts";
import { type PolicyDocument, policySchema } from "../../cells/policy/schema.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Who, Wish } from "../../cells/turn/site.ts";
import type { Store } from "../store/store.ts";
import { Authority, type Identity } from "./authority.ts";
import { Charter } from "./charter.ts";
import type { verifierOf } from "./ed25519.ts";
import type { Decree, Fabric, FabricStatus, Ignored } from "./fabric.ts";
import { Follower } from "./follower.ts";
import { Heartbeats } from "./heartbeats.ts";
import { KeyRecords } from "./key-records.ts";
import type { Presence } from "./presence.ts";
import { requireReadable, serveReadability } from "./readers.ts";
import type { Records } from "./records.ts";
import { Roster } from "./roster.ts";
import { Switchboard } from "./switchboard.ts";
import type { Bus, Registry } from "./transport.ts";

/** A few missed confirmations. */
const cutOffAfterMs = 5000;

/** A new policy reaches cells within moments of each other, so a turn waits this long for it before it is refused. */
const catchUpMs = 1500;

export interface FabricObserver {
  ignored(reason: Ignored): void;
  adopted(decree: SignedDecree): void;
  unreadable(decree: SignedDecree): void;
  /** After each attempt to confirm the policy. */
  checked(state: FabricStatus["state"], members: number, problem: string | undefined): void;
  unexpected(error: unknown): void;
}

export type NodeParts = {
  identity: Identity;
  presence: Presence;
  bus: Bus;
  registry: Registry;
  records: Records;
  store: Pick<Store, "recordAction" | "revokeKeysOf" | "keepEvidence" | "listKeys" | "mergeKeys">;
  clock: Clock;
  wallMs(): number;
  maxStaleMs: number;
  observer: FabricObserver;
  verifierOf?: typeof verifierOf;
};

const refusals: Partial<Record<FabricStatus["state"], [message: string, recovery: string]>> = {
  expelled: [
    "This cell's certificate is revoked or has expired.",
    "Use another cell, or ask an operator to enrol this one again.",
  ],
  waiting: ["This cell has no policy yet.", "Ask an operator to check NATS, and to run `cloister fabric apply`."],
  behind: ["The fabric has a newer policy than this cell has been able to load.", "Try again, or use another cell."],
  stale: [
    "This cell has been cut off from the fabric for longer than fabric.maxStale.",
    "Use another cell, or ask an operator to check NATS.",
  ],
};

/** One process's part in a fabric. It has no network, clock or disk of its own, so a simulation can run it. */
export class FabricNode implements Fabric {
  readonly peers: Switchboard;
  readonly placer: Placer;
  readonly charter: Charter;
  readonly keys: KeyRecords;
  readonly roster: Roster;
  readonly presence: Presence;
  readonly authority: Authority;
  readonly #parts: NodeParts;
  readonly #heartbeats: Heartbeats;
  readonly #follower: Follower;
  readonly #ignored = { malformed: 0, uncertified: 0, revoked: 0, forged: 0, replayed: 0, stale: 0, rolled_back: 0 };
  #joined: Promise<void> | undefined;

  constructor(parts: NodeParts) {
    const { observer, presence } = parts;
    const ignore = (reason: Ignored): void => {
      this.#ignored[reason]++;
      observer.ignored(reason);
    };
    const adopted = (decree: SignedDecree): void => {
      presence.versions = this.charter.versions;
      if (decree.kind === "revocations") {
        this.#heartbeats.prune();
        this.#follower.reviewKeysSoon();
      }
      observer.adopted(decree);
    };
    const authority = new Authority(parts.identity, parts.wallMs, parts.verifierOf);
    const shared = { ...parts, authority, ignore };
    const charter = new Charter({ ...shared, adopted, unreadable: observer.unreadable });
    const heartbeats = new Heartbeats({ ...shared, charter });
    const tried = (error: Error | undefined): void =>
      observer.checked(this.state, heartbeats.members.size + 1, error?.message);
    [this.#parts, this.presence, this.authority, this.charter, this.#heartbeats] = [
      parts,
      presence,
      authority,
      charter,
      heartbeats,
    ];
    this.roster = new Roster(shared);
    this.keys = new KeyRecords({ ...shared, roster: this.roster });
    this.#follower = new Follower({ ...shared, charter, keys: this.keys, roster: this.roster, tried });
    this.peers = new Switchboard({ ...shared, heartbeats, unexpected: observer.unexpected });
    serveReadability(this.peers);
    this.placer = new Placer(heartbeats.members);
    presence.versions = charter.versions;
  }

  get members(): Membership {
    return this.#heartbeats.members;
  }

  get policy(): Policy {
    return this.charter.policy;
  }

  get state(): FabricStatus["state"] {
    const { unconfirmedMs } = this.#follower;
    if (this.authority.objectionTo(this.#parts.identity.certificate)) return "expelled";
    if (this.charter.behind) return "behind";
    if (!this.charter.held.policy) return "waiting";
    if (unconfirmedMs > this.#parts.maxStaleMs) return "stale";
    return unconfirmedMs > cutOffAfterMs || !this.#parts.bus.connected ? "cut_off" : "joined";
  }

  get unconfirmedMs(): number {
    return this.#follower.unconfirmedMs;
  }

  /** Why it must answer no turn now. */
  get refusal(): Fault | undefined {
    const [message, recovery = ""] = refusals[this.state] ?? [];
    return message ? new Fault(notice("residency_unsatisfiable", message, { recovery }), { final: true }) : undefined;
  }

  /** Resolves after the first attempt to read the bucket, and goes on trying. */
  join(): Promise<void> {
    this.#joined ??= this.#follower.follow().then(() => {
      this.peers.start();
      this.#heartbeats.start();
    });
    return this.#joined;
  }

  announce(): void {
    this.#heartbeats.announce();
  }

  close(): void {
    this.#follower.stop();
    this.#heartbeats.stop();
    this.peers.stop();
  }

  async caughtUp(): Promise<void> {
    const { clock } = this.#parts;
    for (const endMs = clock.nowMs() + catchUpMs; this.charter.behind && clock.nowMs() < endMs; )
      await new Promise<void>((wake) => clock.after(20, wake));
  }

  status(): FabricStatus {
    return { state: this.state, ignored: { ...this.#ignored } };
  }

  place(who: Who, wish: Wish, preference?: Preference): Placement {
    const self = this.presence.member();
    if (self.tier === "full" && this.state === "cut_off") self.tier = "sovereign";
    // The turn that is being placed is among those that run here.
    self.turns = Math.max(0, self.turns - 1);
    return this.placer.place(this.policy, self, who, wish, preference);
  }

  read(signed: string): Decree {
    const { kind, version, digest, body } = this.#open(signed);
    if (kind === "revocations") return { kind, version, digest };
    const { data: document } = policySchema.safeParse(body);
    if (document) return { kind, version, digest, document };
    throw new Fault(
      notice("invalid_request", "The policy was signed by a newer Cloister, and this cell cannot read it."),
    );
  }

  async publish(signed: string, by?: string): Promise<Decree> {
    const decree = this.read(signed);
    const opened = this.#open(signed);
    if (decree.kind === "policy") await requireReadable(this.peers, opened.body as PolicyDocument);
    await this.charter.publish(opened, by);
    return decree;
  }

  announceKey(id: string): Promise<void> {
    if (this.state === "expelled") return Promise.reject(this.refusal);
    return this.keys.publish(id);
  }

  #open(signed: string): SignedDecree {
    const decree = openDecree(signed, this.authority.root);
    if (typeof decree !== "string") return decree;
    const message =
      decree === "forged"
        ? "This fabric's root did not sign this, or it was changed afterwards."
        : "This is not a signed policy or revocation list.";
    throw new Fault(notice("invalid_request", message, { recovery: "Sign it with `cloister fabric sign`." }));
  }
}
