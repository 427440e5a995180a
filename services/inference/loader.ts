import { abortable } from "../../cells/actor/abortable.ts";
import type { Activation } from "../../cells/actor/supervisor.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { Device, type Loaded } from "../../proto/cloister/inference/v1/inference_pb.ts";
import type { MemoryBudget, Tenant } from "./memory-budget.ts";
import { ModelProcess, type Survey } from "./model-process.ts";
import type { InferenceObserver, LocalModelSettings } from "./settings.ts";

export type LoadOptions = {
  settings: LocalModelSettings;
  threads: number;
  exactThreads: boolean;
  allowanceBytes: number;
  prefixCacheBytes: bigint | undefined;
  budget: MemoryBudget;
  observer: InferenceObserver;
};

export type LoadedModel = Activation & { process: ModelProcess; facts: Loaded };

const devices = { auto: Device.UNSPECIFIED, cpu: Device.CPU, gpu: Device.GPU };

/** Checks a model's files, finds it memory and loads it. The memory is released when its process has ended. */
export async function loadModel(options: LoadOptions, tenant: Tenant, signal: AbortSignal): Promise<LoadedModel> {
  const { settings, budget, observer } = options;
  const startedMs = performance.now();
  const process = new ModelProcess(options.threads);
  const ended = process.ended.then(() => budget.release(tenant));
  try {
    const { memoryBytes } = await abortable(planIn(process, options), signal);
    await budget.reserve(tenant, memoryBytes, signal);
    const facts = await abortable(process.load(), signal);
    const { device, sequences, contextTokens } = facts;
    observer.loaded(settings.name, { device, sequences, contextTokens, loadMs: performance.now() - startedMs });
    return { process, facts, ended, stop: (): void => process.stop() };
  } catch (error) {
    process.stop();
    await ended;
    // The process may have ended before its memory was reserved.
    budget.release(tenant);
    signal.throwIfAborted();
    const reason = error instanceof Error ? error.message : String(error);
    observer.failedToLoad(settings.name, reason);
    if (error instanceof Fault) throw error;
    // Where the cell keeps its files is not a caller's business.
    const told = reason.replaceAll(settings.bundle.folder, settings.bundle.name);
    throw new Fault(notice("model_unavailable", `The model ${settings.name} could not be loaded. ${told}`), {
      cause: error,
    });
  }
}

/** Throws if a load would be refused even with no other model loaded. It takes none of the model's memory. */
export async function surveyModel(options: LoadOptions): Promise<Survey> {
  const process = new ModelProcess(options.threads);
  const survey = await planIn(process, options).finally(() => process.stop());
  options.budget.requireFit(survey.memoryBytes);
  return survey;
}

async function planIn(process: ModelProcess, options: LoadOptions): Promise<Survey> {
  const { settings } = options;
  // The process starts meanwhile, but is not told of the file until it has been checked.
  await settings.bundle.verifyFiles();
  return process.plan({
    weightsPath: settings.bundle.weightsPath,
    embedding: settings.bundle.purpose === "embedding",
    device: devices[settings.device],
    threads: options.threads,
    exactThreads: options.exactThreads,
    allowanceBytes: BigInt(options.allowanceBytes),
    prefixCacheBytes: options.prefixCacheBytes,
    contextTokens: settings.contextTokens,
    sequences: settings.sequences,
    profile: settings.profile,
  });
}
