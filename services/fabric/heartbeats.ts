import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { LRUCache } from "lru-cache";
import type { Clock } from "../../cells/actor/clock.ts";
import type { Certificate } from "../../cells/fabric/certificate.ts";
import type { Member } from "../../cells/fabric/member.ts";
import { Membership } from "../../cells/fabric/membership.ts";
import { type Heartbeat, HeartbeatSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import type { Authority } from "./authority.ts";
import type { Charter } from "./charter.ts";
import type { Ignored } from "./fabric.ts";
import { decodeMember, encodeMember } from "./heartbeat-codec.ts";
import type { Presence } from "./presence.ts";
import type { Bus } from "./transport.ts";

export const heartbeatSubject = "cloister.heartbeat";

export const instanceShape = /^[0-9a-f]{24}$/;

const tickMs = 250;
const leaseInBeats = 3.5;
const maxLeaseMs = 600_000;
const maxHeartbeatBytes = 128 * 1024;
const maxMembers = 10_000;

/** For so long, a lost cell's models are unavailable and not unknown. */
const missedForMs = 3_600_000;

/** An older heartbeat may be a recording. */
export const maxSkewMs = 120_000;

/** Each process hears at most a hundred heartbeats a second, however large the fabric. */
export function beatIntervalMs(processes: number): number {
  return Math.max(1000, 10 * processes);
}

export type HeartbeatParts = {
  bus: Bus;
  clock: Clock;
  wallMs(): number;
  authority: Authority;
  charter: Charter;
  presence: Presence;
  ignore(reason: Ignored): void;
};

/** Announces this process, and keeps the membership from the others' announcements. */
export class Heartbeats {
  readonly members = new Membership();
  readonly #parts: HeartbeatParts;
  readonly #certificates = new WeakMap<Member, Certificate>();
  /** Outlives a lease, so that a dead process cannot be played back to life. */
  readonly #heard = new LRUCache<string, { serial: string; sequence: number }>({ max: 4 * maxMembers });
  #sequence = 0;
  #last = { atMs: -Infinity, draining: true };
  #cancel: (() => void) | undefined;

  constructor(parts: HeartbeatParts) {
    this.#parts = parts;
  }

  start(): void {
    const { bus, presence, ignore } = this.#parts;
    for (const subject of [heartbeatSubject, `${heartbeatSubject}.${presence.instance}`]) {
      bus.subscribe(subject, (data) => {
        const objection = this.#hear(data);
        if (objection) ignore(objection);
      });
    }
    bus.onConnection((connected) => (connected ? this.#beat({ greeting: true }) : this.members.remove(() => true)));
    this.#beat({ greeting: true });
    this.#tick();
  }

  stop(): void {
    if (!this.#cancel) return;
    this.#cancel();
    this.#beat({ leaseMs: 0 });
    this.#cancel = undefined;
  }

  /** Says at once what the next heartbeat would. */
  announce(): void {
    if (this.#cancel) this.#beat();
  }

  certificateOf(member: Member): Certificate | undefined {
    return this.#certificates.get(member);
  }

  /** Drops the processes whose lease has ended, or whose certificate no longer holds. */
  prune(): void {
    const { clock, authority } = this.#parts;
    const nowMs = clock.nowMs();
    const unwelcome = (member: Member): boolean =>
      Boolean(authority.objectionTo(this.#certificates.get(member) as Certificate));
    this.members.remove((member, endMs) => endMs < nowMs || unwelcome(member));
  }

  #tick(): void {
    const { clock, presence } = this.#parts;
    const nowMs = clock.nowMs();
    this.prune();
    this.members.forgetLost(nowMs - missedForMs);
    const due = nowMs - this.#last.atMs > beatIntervalMs(this.members.size + 1) - tickMs / 2;
    if (due || presence.activity.running.draining !== this.#last.draining) this.#beat();
    this.#cancel = clock.after(tickMs, () => this.#tick());
  }

  #beat(more: Partial<Pick<Heartbeat, "greeting" | "leaseMs">> = {}, to?: string): void {
    const { bus, clock, wallMs, authority, charter, presence } = this.#parts;
    const self = presence.member();
    const heartbeat = create(HeartbeatSchema, {
      ...encodeMember(self),
      sequence: ++this.#sequence,
      sentAtMs: wallMs(),
      leaseMs: leaseInBeats * beatIntervalMs(this.members.size + 1),
      heads: charter.heads(),
      ...more,
    });
    if (!to) this.#last = { atMs: clock.nowMs(), draining: self.draining };
    const subject = to ? `${heartbeatSubject}.${to}` : heartbeatSubject;
    bus.publish(subject, authority.vouch("heartbeat", toBinary(HeartbeatSchema, heartbeat)));
  }

  #hear(data: Uint8Array): Ignored | undefined {
    const { authority, charter, clock, presence } = this.#parts;
    if (data.length > maxHeartbeatBytes) return "malformed";
    const opened = authority.open("heartbeat", data, ({ payload }) => fromBinary(HeartbeatSchema, payload));
    if (typeof opened === "string") return opened;
    const { by, value: heartbeat } = opened;
    const { instance, sequence, leaseMs } = heartbeat;
    const objection = this.#objectionTo(heartbeat, by);
    if (objection || instance === presence.instance) return objection;
    this.#heard.set(instance, { serial: by.serial, sequence });
    const member = decodeMember(heartbeat, by, charter.hear(heartbeat.heads));
    if (leaseMs === 0) this.members.remove((each) => each.instance === instance);
    else if (this.members.size < maxMembers) {
      if (this.members.renew(member, clock.nowMs() + Math.min(leaseMs, maxLeaseMs))) this.#certificates.set(member, by);
      if (heartbeat.greeting && this.#cancel) this.#beat({}, instance);
    }
    return undefined;
  }

  #objectionTo({ instance, sequence, sentAtMs }: Heartbeat, by: Certificate): Ignored | undefined {
    if (!instanceShape.test(instance)) return "malformed";
    const last = this.#heard.get(instance);
    if (last && last.serial !== by.serial) return "forged";
    if (last && sequence <= last.sequence) return "replayed";
    return Math.abs(sentAtMs - this.#parts.wallMs()) <= maxSkewMs ? undefined : "stale";
  }
}
