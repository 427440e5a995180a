import type { Logger } from "pino";
import type { InferenceObserver } from "../inference/settings.ts";
import type { Instruments } from "./instruments.ts";

export function inferenceObserver(
  logger: Logger,
  instruments: Instruments | undefined,
  models: { name: string }[] = [],
): InferenceObserver {
  const load = (model: string, outcome: string, count = 1): void =>
    instruments?.add("loads", count, { "gen_ai.request.model": model, "cloister.outcome": outcome });
  const unload = (model: string, reason: string, count = 1): void =>
    instruments?.add("unloads", count, { "gen_ai.request.model": model, "cloister.reason": reason });
  const queues = instruments && new Map(models.map(({ name }) => [name, { waiting: 0, running: 0 }]));
  instruments?.watch((set) => {
    for (const [model, { waiting, running }] of queues ?? []) {
      set("waiting", waiting, { "gen_ai.request.model": model });
      set("running", running, { "gen_ai.request.model": model });
    }
  });
  for (const { name } of models) {
    load(name, "completed", 0);
    load(name, "failed", 0);
    unload(name, "crash", 0);
  }
  return {
    waited: (model, queueMs) => instruments?.record("queueWait", queueMs / 1000, { "gen_ai.request.model": model }),
    loaded(model, facts): void {
      load(model, "completed");
      logger.info({ model, ...facts }, "model loaded");
    },
    unloaded(model, reason): void {
      unload(model, reason);
      logger[reason === "crash" ? "error" : "info"]({ model, reason }, "model unloaded");
    },
    failedToLoad(model, reason): void {
      load(model, "failed");
      logger.error({ model, reason }, "model failed to load");
    },
    queueChanged(model, waiting, running): void {
      queues?.set(model, { waiting, running });
    },
  };
}
