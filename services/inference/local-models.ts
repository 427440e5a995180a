import type { Model } from "../../cells/turn/model.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { systemClock as clock } from "../config/system-clock.ts";
import { LocalModel, type ModelStatus } from "./local-model.ts";
import { allowanceBytes, MemoryBudget, megabyte } from "./memory-budget.ts";
import type { Survey } from "./model-process.ts";
import { defaultMemoryBudgetBytes, usableCores } from "./resources.ts";
import type { InferenceObserver, InferenceSettings, LocalModelSettings } from "./settings.ts";

/** The models that run inside this cell. Each loads when it is first called, into a process of its own. */
export class LocalModels {
  readonly #models = new Map<string, LocalModel>();

  constructor(settings: InferenceSettings, models: LocalModelSettings[], observer: InferenceObserver) {
    const { memoryBudgetMb, prefixCacheMb } = settings;
    const totalBytes =
      memoryBudgetMb === undefined ? defaultMemoryBudgetBytes() : Math.floor(memoryBudgetMb * megabyte);
    const bundles = models.map(({ bundle }) => bundle);
    const shared = {
      clock,
      observer,
      budget: new MemoryBudget(totalBytes, clock),
      threads: settings.threads ?? usableCores(),
      exactThreads: settings.threads !== undefined,
      prefixCacheBytes: prefixCacheMb === undefined ? undefined : BigInt(prefixCacheMb * megabyte),
      idleMs: settings.idleUnloadSeconds * 1000,
      maxQueued: settings.maxQueued,
    };
    for (const model of models) {
      const allowance = allowanceBytes(model.bundle, bundles, totalBytes);
      this.#models.set(model.name, new LocalModel({ ...shared, settings: model, allowanceBytes: allowance }));
    }
  }

  model(name: string): Model {
    return this.#named(name);
  }

  /** Resolves once the model can answer, or throws the `Fault` that a call would get. */
  async load(name: string): Promise<void> {
    await this.#named(name).load();
  }

  /** Resolves once its calls have ended and its memory is free. The next call loads it again. */
  async unload(name: string): Promise<void> {
    await this.#named(name).unload();
  }

  survey(name: string): Promise<Survey> {
    return this.#named(name).survey();
  }

  status(): ModelStatus[] {
    return [...this.#models.values()].map((model) => model.status());
  }

  /** The sessions of which any model holds an evaluated prefix. */
  sessions(): string[] {
    return [...new Set([...this.#models.values()].flatMap((model) => model.process?.sessions ?? []))];
  }

  /** Drops their prefixes, but for that of a turn that still runs. */
  forget(sessions: string[]): void {
    for (const model of this.#models.values()) model.process?.forget(sessions);
  }

  /** Ends every process. Calls that still run or wait get `model_unavailable`, so drain first. */
  async close(): Promise<void> {
    await Promise.all([...this.#models.values()].map((model) => model.close()));
  }

  #named(name: string): LocalModel {
    const model = this.#models.get(name);
    if (!model) throw new Fault(notice("model_not_found", `This cell has no local model named ${name}.`));
    return model;
  }
}
