import { randomBytes } from "node:crypto";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { LRUCache } from "lru-cache";
import type { Member } from "../../cells/fabric/member.ts";
import { buildOf, isCompatible } from "../../cells/fabric/protocol.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { HelloSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import type { Call } from "./call.ts";
import type { Ignored } from "./fabric.ts";
import { type HeartbeatParts, type Heartbeats, instanceShape } from "./heartbeats.ts";
import { Link, type LinkOwner, linkTickMs } from "./link.ts";
import { type Handler, type Peers, Unreachable } from "./peers.ts";
import { handshake, type Packet, packetKinds, packetOf, readPacket, Seal } from "./seal.ts";

const maxLinks = 20_000;
const maxServedCalls = 16_384;
const maxGatheringBytes = 512 * 2 ** 20;

type Parts = Omit<HeartbeatParts, "charter" | "wallMs"> & { heartbeats: Heartbeats; unexpected(error: unknown): void };

const subjectOf = (instance: string): string => `cloister.link.${instance}`;

const overloaded = (): Fault => new Fault(notice("overloaded", "The cell holds too many calls from other cells."));

/** Makes and accepts links, and hands their calls to handlers. */
export class Switchboard implements Peers {
  readonly #parts: Parts;
  readonly #handlers = new Map<string, Handler>();
  readonly #links = new Map<string, Link>();
  readonly #dialled = new Map<string, Link>();
  readonly #dialling = new WeakMap<Link, ReturnType<typeof handshake>>();
  /** Who made each link that was accepted, long after it has closed. */
  readonly #greeted = new LRUCache<string, string>({ max: 2 * maxLinks });
  readonly #owner: LinkOwner;
  #served = { calls: 0, bytes: 0 };
  #cancel: (() => void) | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#owner = {
      transmit: (link, packet): void => this.#transmit(link, packet),
      answer: (link, method, call, signal): Promise<void> => this.#answer(link, method, call, signal),
      ignore: parts.ignore,
      closed: (link, dead): void => this.#forget(link, dead),
    };
  }

  start(): void {
    const { bus, presence } = this.#parts;
    const own = subjectOf(presence.instance);
    bus.subscribe(own, (data) => this.#receive(data));
    bus.subscribe(`${own}.*`, (_, subject) => this.#links.get(subject.slice(own.length + 1))?.close(true));
    bus.onConnection(() => this.#closeAll());
    this.#tick();
  }

  stop(): void {
    this.#cancel?.();
    this.#closeAll();
  }

  live(): Member[] {
    return [this.#parts.presence.member(), ...this.#parts.heartbeats.members.all()];
  }

  serve(method: string, handler: Handler): void {
    this.#handlers.set(method, handler);
  }

  async *call(to: Member, method: string, request: Uint8Array, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    const { presence, authority } = this.#parts;
    if (to.instance === presence.instance) {
      const last = yield* this.#handlerOf(method)(request, authority.identity.certificate, signal);
      if (last) yield last;
    } else yield* (this.#dialled.get(to.instance) ?? this.#dial(to)).call(method, request, signal);
  }

  #dial(to: Member): Link {
    const { bus, authority, heartbeats, presence } = this.#parts;
    const certificate = heartbeats.certificateOf(to);
    if (!bus.connected || !certificate || authority.objectionTo(certificate))
      throw new Unreachable(`${to.cell} cannot be reached.`);
    if (!isCompatible(to.protocols)) throw new Unreachable(`${to.cell} runs ${buildOf(to)}, which is incompatible.`);
    const id = randomBytes(12).toString("hex");
    const link = new Link({ id, instance: to.instance, certificate, dialled: true }, this.#owner);
    const noise = handshake(authority.identity, id, to.instance, certificate.sealKey);
    const hello = create(HelloSchema, { certificate: authority.identity.signed, instance: presence.instance });
    this.#links.set(id, link);
    this.#dialled.set(to.instance, link);
    this.#dialling.set(link, noise);
    this.#transmit(link, packetOf(packetKinds.hello, id, noise.send(toBinary(HelloSchema, hello))));
    return link;
  }

  #receive(data: Uint8Array): void {
    const packet = readPacket(data);
    try {
      const objection = packet ? this.#deliver(packet) : "malformed";
      if (objection) this.#parts.ignore(objection);
    } catch {
      this.#parts.ignore("forged");
    }
  }

  #deliver(packet: Packet): Ignored | undefined {
    if (packet.kind === packetKinds.hello) return this.#accept(packet);
    const link = this.#links.get(packet.link);
    if (!link) {
      if (packet.kind === packetKinds.reset) return undefined;
      // Its caller has missed that it closed, and would wait.
      const caller = this.#greeted.get(packet.link);
      if (caller) this.#parts.bus.publish(subjectOf(caller), packetOf(packetKinds.reset, packet.link));
      return "stale";
    }
    // A reset needs no signature, since whoever could forge one could as well drop the link's packets.
    if (packet.kind === packetKinds.reset) link.close();
    else if (packet.kind === packetKinds.frame) link.receive(packet);
    else {
      const noise = this.#dialling.get(link);
      if (!noise) return "replayed";
      this.#dialling.delete(link);
      noise.recv(Buffer.from(packet.body));
      link.established(new Seal(packet.link, noise));
    }
    return undefined;
  }

  #accept({ link: id, body }: Packet): Ignored | undefined {
    const { authority, presence } = this.#parts;
    if (this.#greeted.has(id) || this.#links.has(id)) return "replayed";
    const noise = handshake(authority.identity, id, presence.instance);
    const { instance, certificate: signed } = fromBinary(HelloSchema, noise.recv(Buffer.from(body)));
    const certificate = authority.recognise(signed)?.certificate;
    if (!certificate) return "uncertified";
    if (Buffer.from(noise.rs).toString("base64url") !== certificate.sealKey || !instanceShape.test(instance))
      return "forged";
    const objection = authority.objectionTo(certificate);
    if (objection || this.#links.size >= maxLinks) return objection;
    const link = new Link({ id, instance, certificate, dialled: false }, this.#owner);
    this.#greeted.set(id, instance);
    this.#links.set(id, link);
    this.#transmit(link, packetOf(packetKinds.welcome, id, noise.send()));
    link.established(new Seal(id, noise));
    return undefined;
  }

  async #answer({ ends: { certificate } }: Link, method: string, call: Call, signal: AbortSignal): Promise<void> {
    const served = this.#served;
    let bytes = 0;
    let answers: AsyncIterator<Uint8Array, Uint8Array | undefined> | undefined;
    const hold = (more: number): void => {
      bytes += more;
      served.bytes += more;
      if (served.bytes > maxGatheringBytes) throw overloaded();
    };
    try {
      if (++served.calls > maxServedCalls) throw overloaded();
      const request = await call.read(hold);
      if (!request || signal.aborted || this.#parts.authority.objectionTo(certificate)) return;
      answers = this.#handlerOf(method)(request, certificate, signal)[Symbol.asyncIterator]();
      for (let end = false; !end && !signal.aborted; ) {
        const { value, done = false } = await answers.next();
        end = done;
        if (value) await call.write(value, { end });
      }
    } catch (error) {
      if (!(error instanceof Fault || error instanceof Unreachable || signal.aborted)) this.#parts.unexpected(error);
      throw error;
    } finally {
      served.calls--;
      served.bytes -= bytes;
      await answers?.return?.();
    }
  }

  #handlerOf(method: string): Handler {
    const handler = this.#handlers.get(method);
    if (!handler)
      throw new Fault(notice("overloaded", "The other cell does not serve this call. It may run an older Cloister."));
    return handler;
  }

  #transmit({ ends }: Link, packet: Uint8Array): void {
    const { bus, presence } = this.#parts;
    bus.publish(subjectOf(ends.instance), packet, `${subjectOf(presence.instance)}.${ends.id}`);
  }

  #forget(link: Link, dead: boolean): void {
    const { id, instance, dialled } = link.ends;
    this.#links.delete(id);
    if (dialled) this.#dialled.delete(instance);
    this.#transmit(link, packetOf(packetKinds.reset, id));
    // Its next heartbeat brings it back.
    if (dead) this.#parts.heartbeats.members.remove((member) => member.instance === instance);
  }

  #tick(): void {
    for (const link of this.#links.values()) {
      if (this.#parts.authority.objectionTo(link.ends.certificate)) link.close();
      else link.tick();
    }
    this.#cancel = this.#parts.clock.after(linkTickMs, () => this.#tick());
  }

  #closeAll(): void {
    for (const link of this.#links.values()) link.close();
  }
}
