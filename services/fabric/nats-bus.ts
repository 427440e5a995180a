import { setTimeout as sleep } from "node:timers/promises";
import { connect, credsAuthenticator, type NatsConnection, type NodeConnectionOptions } from "@nats-io/transport-node";
import type { FabricConfig } from "../config/fabric-schema.ts";
import { readTextFile } from "../config/text-file.ts";
import { UsageError } from "../config/usage-error.ts";
import type { Bus } from "./transport.ts";

const retryMs = 500;

type Receive = Parameters<Bus["subscribe"]>[1];

/** A connection to NATS that is made again for ever. While it is down, messages are dropped and not queued. */
export class NatsBus implements Bus {
  /** Why it is down. */
  problem = "it has not connected yet";
  #connection: NatsConnection | undefined;
  readonly #subscriptions: [string, Receive][] = [];
  readonly #listeners: ((connected: boolean) => void)[] = [];
  readonly #closing = new AbortController();

  get connected(): boolean {
    return this.#connection !== undefined;
  }

  /** Throws while it is down. */
  get connection(): NatsConnection {
    if (!this.#connection) throw new Error(this.problem);
    return this.#connection;
  }

  /** Resolves after the first attempt, whatever came of it. */
  open(options: NodeConnectionOptions): Promise<void> {
    return new Promise((tried) => void this.#stayConnected(options, tried));
  }

  publish(subject: string, data: Uint8Array, reply?: string): void {
    try {
      this.#connection?.publish(subject, data, reply ? { reply } : undefined);
    } catch {
      // It has just closed, which is the same as a lost message.
    }
  }

  subscribe(subject: string, receive: Receive): void {
    this.#subscriptions.push([subject, receive]);
    if (this.#connection) listen(this.#connection, subject, receive);
  }

  onConnection(changed: (connected: boolean) => void): void {
    this.#listeners.push(changed);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const connection = this.#connection;
    await Promise.race([connection?.flush().catch(() => {}), sleep(retryMs, undefined, { ref: false })]);
    await connection?.close();
  }

  /** The client's own reconnection is off: it would send what had queued meanwhile, and gives up on some errors. */
  async #stayConnected(options: NodeConnectionOptions, tried: () => void): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      try {
        const connection = await connect({
          ...options,
          reconnect: false,
          noEcho: true,
          timeout: 2000,
          pingInterval: 2000,
        });
        if (signal.aborted) return await connection.close();
        for (const [subject, receive] of this.#subscriptions) listen(connection, subject, receive);
        this.#set(connection);
        tried();
        this.problem = (await connection.closed())?.message ?? "the connection was closed";
        this.#set(undefined);
      } catch (error) {
        this.problem = (error as Error).message;
        tried();
      }
      await sleep(retryMs * (0.5 + Math.random()), undefined, { signal }).catch(() => {});
    }
  }

  #set(connection: NatsConnection | undefined): void {
    this.#connection = connection;
    for (const changed of this.#listeners) changed(this.connected);
  }
}

function listen(connection: NatsConnection, subject: string, receive: Receive): void {
  connection.subscribe(subject, {
    callback: (error, message) => (error ? undefined : receive(message.data, message.subject)),
  });
}

export async function natsOptionsOf(config: FabricConfig, name: string): Promise<NodeConnectionOptions> {
  const { nats, credsFile, userEnv, passwordEnv, tokenEnv } = config;
  const options: NodeConnectionOptions = { servers: nats.map((url) => new URL(url).host), name };
  if (credsFile)
    options.authenticator = credsAuthenticator(
      Buffer.from((await readTextFile(credsFile, 1)).replaceAll("\r\n", "\n")),
    );
  if (userEnv && passwordEnv) Object.assign(options, { user: secret(userEnv), pass: secret(passwordEnv) });
  if (tokenEnv) options.token = secret(tokenEnv);
  if (config.tls || nats.some((url) => url.startsWith("tls:"))) {
    const files = Object.entries(config.tls ?? {}).map(async ([key, file]) => [
      key,
      await readTextFile(file as string, 1),
    ]);
    options.tls = Object.fromEntries(await Promise.all(files));
  }
  return options;
}

function secret(variable: string): string {
  const value = process.env[variable]?.trim();
  if (!value) throw new UsageError(`The fabric needs its NATS credentials in the environment variable ${variable}.`);
  return value;
}
