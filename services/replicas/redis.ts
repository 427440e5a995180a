import { once } from "node:events";
import { Redis } from "ioredis";
import { UsageError } from "../config/usage-error.ts";

const timeoutMs = 1500;

type Listener = { info(message: string): void; warn(facts: { reason: string }, message: string): void };

/** No message quotes the value, which may hold a password. */
export function redisUrlOf(name: string, env: NodeJS.ProcessEnv): string {
  const url = env[name];
  if (!url) throw new UsageError(`store.redisEnv names ${name}, which is not set.`);
  if (!isRedisUrl(url))
    throw new UsageError(`${name} must be a URL such as redis://:PASSWORD@HOST:6379/0, or rediss://… for TLS.`);
  return url;
}

function isRedisUrl(text: string): boolean {
  try {
    const { hostname, pathname, search, username, password } = new URL(text);
    decodeURIComponent(username + password);
    // A query would set the client's options, and exact counts depend on those.
    return /^rediss?:\/\//.test(text) && hostname !== "" && /^(\/\d*)?$/.test(pathname) && search === "";
  } catch {
    return false;
  }
}

/** It reconnects for ever. Meanwhile commands fail at once, and none is sent twice. Resolves even if Redis is down. */
export async function connectRedis(url: string, logger: Listener): Promise<Redis> {
  const redis = new Redis(url, {
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    autoResubscribe: false,
    maxRetriesPerRequest: 0,
    commandTimeout: timeoutMs,
    connectTimeout: 2 * timeoutMs,
    socketTimeout: 2 * timeoutMs,
    disconnectTimeout: 200,
    keepAlive: 5000,
    retryStrategy: (tries: number): number => Math.min(50 * tries, 1000),
    // After a failover the name leads to the new primary.
    reconnectOnError: ({ message }: Error): boolean => message.includes("READONLY"),
    // A server may not send this client to another address.
    maintNotifications: "disabled",
  });
  let down = false;
  redis.on("error", ({ message }) => {
    if (!down) logger.warn({ reason: message }, "cannot reach Redis");
    down = true;
  });
  redis.on("ready", () => {
    if (down) logger.info("reached Redis");
    down = false;
  });
  await once(redis, "ready", { signal: AbortSignal.timeout(2 * timeoutMs) }).catch(() => {});
  return redis;
}

/** Lets the commands that were sent finish. */
export async function closeRedis(redis: Redis): Promise<void> {
  await redis.ping().catch(() => {});
  redis.disconnect();
}
