import { createHash } from "node:crypto";
import { wallClock } from "../../config/system-clock.ts";
import { derivedKey } from "../../keys/signing-keys.ts";
import { closeRedis, connectRedis, redisUrlOf } from "../../replicas/redis.ts";
import { redisWakeups } from "../../replicas/redis-wakeups.ts";
import type { BudgetParts, Counting } from "../open-budgets.ts";
import { RedisCounters } from "./redis-counters.ts";

export async function openShared({ config, store, logger, policy }: BudgetParts, redisEnv: string): Promise<Counting> {
  const url = redisUrlOf(redisEnv, process.env);
  const { current, retired } = await store.logKeys();
  // Two cells of one name, such as a test's and the real one, may share a server.
  const logId = createHash("sha256").update(retired[0]?.from ?? current);
  const prefix = `cloister:${config.cell.id}:${logId.digest("hex").slice(0, 16)}`;
  const secret = await derivedKey(config, "cloister counter names");
  const [redis, listener] = await Promise.all([connectRedis(url, logger), connectRedis(url, logger)]);
  const wakeups = await redisWakeups(redis, listener, `${prefix}:wakeups`);
  const counters = new RedisCounters({
    redis,
    prefix,
    store,
    wakeups,
    clock: wallClock,
    secret,
    policyDigest: (): string => policy().digest,
    onFailure: ({ message }: Error): void => logger.error({ reason: message }, "cannot count budgets"),
  });
  return {
    counters,
    wakeups,
    recount: (): void => counters.epochs.distrust(),
    close(): Promise<void> {
      counters.epochs.close();
      listener.disconnect();
      return closeRedis(redis);
    },
  };
}
