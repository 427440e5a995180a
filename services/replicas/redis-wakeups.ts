import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { localWakeups, type Wakeups } from "./wakeups.ts";

/** `listener` is a connection of its own. This process hears itself directly, so it does even when Redis is down. */
export async function redisWakeups(sender: Redis, listener: Redis, channel: string): Promise<Wakeups> {
  const local = localWakeups();
  const self = randomUUID();
  const subscribe = (): Promise<unknown> => listener.subscribe(channel).catch(() => {});
  listener.on("ready", subscribe).on("message", (_channel: string, message: string) => {
    const [, from, topic = "", text = ""] = /^(.*?)\n(.*?)\n(.*)$/s.exec(message) ?? [];
    if (from && from !== self) local.publish(topic, text);
  });
  await subscribe();
  return {
    subscribe: local.subscribe,
    publish(topic, text): void {
      sender.publish(channel, `${self}\n${topic}\n${text}`).catch(() => {});
      local.publish(topic, text);
    },
  };
}
