import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { Bus, Entry, Registry, RegistryListener } from "../../../services/fabric/transport.ts";
import type { Random } from "../../../tools/train/random.ts";
import type { Time } from "./time.ts";

type Receive = Parameters<Bus["subscribe"]>[1];

/** A NATS that loses, repeats, delays and partitions, and a bucket that can be emptied. */
export class Network {
  faults = { loss: 0, duplication: 0, reordering: 0 };
  /** Sees everything that is published or stored. */
  overhear: (data: Uint8Array) => void = () => {};
  readonly ports = new Set<Port>();
  readonly bucket = new Map<string, Entry>();
  revision = 0;
  generation = 0;
  readonly time: Time;
  readonly random: Random;

  constructor(time: Time, random: Random) {
    this.time = time;
    this.random = random;
  }

  store(name: string, value: Uint8Array) {
    this.overhear(value);
    this.bucket.delete(name);
    this.bucket.set(name, { name, value, revision: ++this.revision });
    for (const port of this.ports) this.time.after(1, () => port.deliverChanges());
  }

  loseBucket() {
    this.bucket.clear();
    this.revision = 0;
    this.generation++;
  }
}

/** One process's connection. Only the side 0 of a partition reaches the bucket. */
export class Port implements Bus, Registry {
  connected = true;
  side = 0;
  /** Nothing arrives or leaves, and neither end is told. */
  silent = false;
  readonly #network: Network;
  readonly #subscriptions = new Map<string, Receive>();
  readonly #listeners: ((connected: boolean) => void)[] = [];
  #watch: { listener: RegistryListener; generation: number; revision: number } | undefined;

  constructor(network: Network) {
    this.#network = network;
    network.ports.add(this);
  }

  setConnected(connected: boolean) {
    if (connected === this.connected) return;
    this.connected = connected;
    this.#watch = undefined;
    for (const changed of this.#listeners) changed(connected);
  }

  publish(subject: string, data: Uint8Array, bounce?: string) {
    const { ports, faults, random, time, overhear } = this.#network;
    if (!this.#reaches(this.side)) return;
    overhear(data);
    const hearers = [...ports].filter(
      (port) => port !== this && port.connected && port.side === this.side && port.#subscriptions.has(subject),
    );
    if (hearers.length === 0 && bounce)
      time.after(1, () => this.#subscriptions.get(bounce.replace(/[^.]+$/, "*"))?.(new Uint8Array(), bounce));
    for (const port of hearers) {
      const deliver = () =>
        port.#reaches(this.side) && port.#subscriptions.get(subject)!(Uint8Array.from(data), subject);
      if (!random.chance(faults.loss)) time.after(random.chance(faults.reordering) ? random.next() * 400 : 2, deliver);
      if (random.chance(faults.duplication)) time.after(3 + random.next() * 2000, deliver);
    }
  }

  subscribe(subject: string, receive: Receive) {
    this.#subscriptions.set(subject, receive);
  }

  onConnection(changed: (connected: boolean) => void) {
    this.#listeners.push(changed);
  }

  async get(name: string) {
    await this.#request();
    return this.#network.bucket.get(name);
  }

  async put(name: string, value: Uint8Array, revision?: number) {
    await this.#request();
    if (revision !== undefined && revision !== (this.#network.bucket.get(name)?.revision ?? 0)) throw refused();
    this.#network.store(name, value);
  }

  async remove(name: string) {
    await this.#request();
    this.#network.bucket.delete(name);
  }

  async catchUp(listener: RegistryListener) {
    await this.#request();
    const { generation } = this.#network;
    if (this.#watch?.generation !== generation) {
      listener.reset();
      this.#watch = { listener, generation, revision: 0 };
    }
    this.deliverChanges();
  }

  deliverChanges() {
    const watch = this.#watch;
    if (!this.#reaches(0) || watch?.generation !== this.#network.generation) return;
    for (const entry of this.#network.bucket.values()) {
      if (entry.revision <= watch.revision) continue;
      watch.revision = entry.revision;
      watch.listener.entry(entry);
    }
  }

  async #request() {
    const { time, random, faults } = this.#network;
    const lost = this.silent || this.side !== 0 || random.chance(faults.loss);
    await time.sleep(lost && this.connected ? 2000 : 2);
    if (lost || !this.#reaches(0)) throw refused();
  }

  #reaches(side: number) {
    return this.connected && !this.silent && this.side === side && this.#network.ports.has(this);
  }
}

const refused = () => new Fault(notice("overloaded", "NATS cannot be used."));
