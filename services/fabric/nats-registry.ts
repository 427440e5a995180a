import { setTimeout as sleep } from "node:timers/promises";
import { type JetStreamClient, jetstream } from "@nats-io/jetstream";
import { type KV, Kvm } from "@nats-io/kv";
import type { NatsConnection } from "@nats-io/transport-node";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { FabricConfig } from "../config/fabric-schema.ts";
import type { NatsBus } from "./nats-bus.ts";
import type { Entry, Registry, RegistryListener } from "./transport.ts";

const timeoutMs = 2000;
const pollMs = 10;

/** For a message's headers. */
const spareBytes = 1024;

type Opened = { connection: NatsConnection; client: JetStreamClient; kv: KV };

type Watch = { opened: Opened; created: string; revision: number; stop(): void };

/** A JetStream key-value bucket, made again if it is gone. */
export class NatsRegistry implements Registry {
  readonly #bus: NatsBus;
  readonly #bucket: string;
  readonly #config: FabricConfig;
  #opened: Opened | undefined;
  #watch: Watch | undefined;

  constructor(bus: NatsBus, bucket: string, config: FabricConfig) {
    this.#bus = bus;
    this.#bucket = bucket;
    this.#config = config;
  }

  get(name: string): Promise<Entry | undefined> {
    return this.#using(async ({ kv }) => {
      const entry = await kv.get(name);
      return entry ? { name, value: entry.value, revision: entry.revision } : undefined;
    });
  }

  put(name: string, value: Uint8Array, revision?: number): Promise<void> {
    return this.#using(async ({ kv, connection }) => {
      const limit = (connection.info?.max_payload ?? 0) - spareBytes;
      if (value.length > limit) {
        const recovery = "Raise max_payload in the configuration of every NATS server.";
        throw new Fault(
          notice("too_large", `The ${name} is ${value.length} bytes when compressed, and NATS carries ${limit}.`, {
            recovery,
          }),
        );
      }
      await kv.put(name, value, revision === undefined ? {} : { previousSeq: revision });
    });
  }

  /** The stream's last message always stays, since `catchUp` waits for it. */
  remove(name: string): Promise<void> {
    return this.#using(async ({ kv, client }) => {
      const { config, state } = (await kv.status()).streamInfo;
      const filter = `$KV.${this.#bucket}.${name}`;
      await (await client.jetstreamManager(false)).streams.purge(config.name, { filter, seq: state.last_seq });
    });
  }

  catchUp(listener: RegistryListener): Promise<void> {
    return this.#using(async (opened) => {
      const { created, state } = (await opened.kv.status()).streamInfo;
      const old = this.#watch;
      const fresh = old?.opened !== opened || old.created !== created || old.revision > state.last_seq;
      const watch = fresh ? await this.#startWatch(opened, created, listener) : old;
      const wanted = state.messages > 0 ? state.last_seq : 0;
      for (let reached = watch.revision, idleMs = 0; watch.revision < wanted; idleMs += pollMs) {
        if (watch.revision > reached) [reached, idleMs] = [watch.revision, 0];
        if (idleMs >= timeoutMs) throw new Error("the bucket's changes are not arriving");
        await sleep(pollMs);
      }
    });
  }

  async #startWatch(opened: Opened, created: string, listener: RegistryListener): Promise<Watch> {
    this.#watch?.stop();
    listener.reset();
    const entries = await opened.kv.watch();
    const watch = { opened, created, revision: 0, stop: (): void => entries.stop() };
    this.#watch = watch;
    const deliver = async (): Promise<void> => {
      for await (const { key: name, value, revision } of entries) {
        if (this.#watch !== watch) return;
        listener.entry({ name, value, revision });
        watch.revision = revision;
      }
    };
    // A watch that has died falls behind, which `catchUp` notices.
    deliver().catch(() => {});
    return watch;
  }

  async #using<Result>(use: (opened: Opened) => Promise<Result>): Promise<Result> {
    try {
      const { connection } = this.#bus;
      if (this.#opened?.connection !== connection) this.#opened = await this.#open(connection);
      return await use(this.#opened);
    } catch (error) {
      if (error instanceof Fault) throw error;
      const { message, code } = error as Error & { code?: unknown };
      const lostRace = code === 10_071;
      if (!lostRace) this.#opened = undefined;
      const recovery = "Check that NATS runs with JetStream, and the cell's `fabric` settings. Then try again.";
      throw new Fault(
        notice("overloaded", lostRace ? "Another change came first." : `NATS cannot be used: ${message}.`, {
          recovery,
        }),
      );
    }
  }

  async #open(connection: NatsConnection): Promise<Opened> {
    const { domain, copies = (connection.info?.connect_urls?.length ?? 0) >= 3 ? 3 : 1 } = this.#config;
    const client = jetstream(connection, { timeout: timeoutMs, ...(domain && { domain }) });
    // A direct read may be answered by a server that lags.
    const kv = await new Kvm(client).create(this.#bucket, { replicas: copies, allow_direct: false });
    return { connection, client, kv };
  }
}
