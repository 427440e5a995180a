import type { Logger } from "pino";
import type { InferenceObserver } from "../inference/settings.ts";
import type { Instruments } from "./instruments.ts";

export function inferenceObserver(logger: Logger, instruments: Instruments | undefined): InferenceObserver {
  const series = (model: string): Record<string, string> => ({ "gen_ai.request.model": model });
  return {
    queueChanged(model, waiting, running): void {
      instruments?.waiting.record(waiting, series(model));
      instruments?.running.record(running, series(model));
    },
    waited: (model, queueMs) => instruments?.queueWait.record(queueMs / 1000, series(model)),
    loaded: (model, facts) => logger.info({ model, ...facts }, "model loaded"),
    unloaded(model, reason): void {
      instruments?.unloads.add(1, { ...series(model), "cloister.reason": reason });
      logger[reason === "crash" ? "error" : "info"]({ model, reason }, "model unloaded");
    },
    failedToLoad: (model, reason) => logger.error({ model, reason }, "model failed to load"),
  };
}
