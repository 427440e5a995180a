import { createHash, hkdfSync } from "node:crypto";
import { wallClock } from "../../config/system-clock.ts";
import { loadLogKey } from "../../keys/signing-keys.ts";
import { closeRedis, connectRedis, redisUrlOf } from "../../replicas/redis.ts";
import { redisWakeups } from "../../replicas/redis-wakeups.ts";
import type { BudgetParts, Counting } from "../open-budgets.ts";
import { RedisCounters } from "./redis-counters.ts";

export async function openShared({ config, store, logger, policy }: BudgetParts, redisEnv: string): Promise<Counting> {
  const url = redisUrlOf(redisEnv, process.env);
  // Two cells of one name, such as a test's and the real one, may share a server.
  const logId = createHash("sha256").update(await store.verifierKey());
  const prefix = `cloister:${config.cell.id}:${logId.digest("hex").slice(0, 16)}`;
  const logKey = (await loadLogKey(config)).export({ type: "pkcs8", format: "der" });
  const [redis, listener] = await Promise.all([connectRedis(url, logger), connectRedis(url, logger)]);
  const wakeups = await redisWakeups(redis, listener, `${prefix}:wakeups`);
  const counters = new RedisCounters({
    redis,
    prefix,
    store,
    wakeups,
    clock: wallClock,
    secret: new Uint8Array(hkdfSync("sha256", logKey, "", "cloister counter names", 32)),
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
