import { GgufInsights, getLlama, type Llama, LlamaLogLevel, readGgufFileInfo } from "node-llama-cpp";
import { Device, type Plan } from "../../../proto/cloister/inference/v1/inference_pb.ts";
import { chooseShape, contextStepTokens, type Shape } from "../shape.ts";
import { freeMemoryBytes, sharedMemory } from "./state-files.ts";

export type LoadPlan = {
  asked: Plan;
  llama: Llama;
  /** llama.cpp's first errors, which say more than the exception that follows them. */
  errors: string[];
  threads: number;
  gpuLayers: number;
  useMmap: boolean;
  shape: Shape;
  /** The most tokens in one step. */
  batchTokens: number;
  /** What the context allocates, over all sequences. */
  contextBytes: number;
  /** For evicted prefixes. It is part of `memoryBytes`. */
  prefixCacheBytes: number;
  memoryBytes: number;
};

/** Node.js, the runtime's libraries and a vocabulary. */
const processBytes = 200 * 2 ** 20;

/** A longer context is allowed, but an embedder's memory grows with its square. */
const defaultEmbedderTokens = 2048;

/** The shares of its allowance that a chat model keeps for evicted prefixes, unless it is told how much. */
const prefixShares = { least: 1 / 16, most: 1 / 4 };

const maxErrors = 3;

/** Decides where a model runs and with what shape, from its header alone. */
export async function planLoad(asked: Plan): Promise<LoadPlan> {
  if (asked.embedding && ((asked.sequences ?? 1) > 1 || asked.profile !== undefined)) {
    throw new Error("An embedding model has one sequence and no profile, so it cannot be given either.");
  }
  const errors: string[] = [];
  const llama = await getLlama({
    gpu: asked.device === Device.CPU ? false : "auto",
    build: "never",
    skipDownload: true,
    progressLogs: false,
    maxThreads: 0,
    logLevel: LlamaLogLevel.error,
    logger: (_level, line) => errors.length < maxErrors && errors.push(line.trim()),
  });
  if (asked.device === Device.GPU && !llama.gpu) {
    throw new Error("It is set to `device: gpu`, and no CUDA, Metal or Vulkan device was found.");
  }
  const file = await readGgufFileInfo(asked.weightsPath, { sourceType: "filesystem", logWarnings: false });
  const insights = await GgufInsights.from(file, llama);
  const trainedTokens = insights.trainContextSize ?? asked.contextTokens ?? defaultEmbedderTokens;
  if (asked.contextTokens !== undefined && asked.contextTokens > trainedTokens) {
    throw new Error(`Its contextTokens is ${asked.contextTokens}, and it was trained for ${trainedTokens}.`);
  }
  const embedderTokens = asked.contextTokens ?? Math.min(trainedTokens, defaultEmbedderTokens);
  const leastTokens = asked.embedding ? embedderTokens : (asked.contextTokens ?? Math.min(trainedTokens, 4096));
  const { gpuLayers, useMmap } = llama.gpu
    ? await insights.configurationResolver.resolveModelGpuLayersV2({
        min: asked.device === Device.GPU ? 1 : 0,
        fitContext: { contextSize: leastTokens * (asked.sequences ?? 1), embeddingContext: asked.embedding },
      })
    : // The CPU repacks the weights, so a mapping would keep a second copy resident.
      { gpuLayers: 0, useMmap: false };

  const vram = await llama.getVramState();
  const weights = await insights.estimateModelResourceRequirementsV2({ gpuLayers, useMmap });
  // An embedder takes its input in one batch. A CPU gains nothing from a long one, and cancels only between them.
  const batchTokens = asked.embedding ? embedderTokens + 1 : gpuLayers > 0 ? 1024 : 256;
  const measure = async (shape: Shape): Promise<{ contextBytes: number; memoryBytes: number; vramBytes: number }> => {
    const context = await insights.estimateContextResourceRequirementsV2({
      contextSize: Math.ceil(shape.contextTokens / contextStepTokens) * contextStepTokens,
      sequences: shape.sequences,
      batchSize: batchTokens,
      modelGpuLayers: gpuLayers,
      isEmbeddingContext: asked.embedding,
      useMmap,
    });
    const vramBytes = weights.gpuVram + context.gpuVram;
    const memoryBytes = processBytes + weights.cpuRam + context.cpuRam + (vram.unifiedSize > 0 ? vramBytes : 0);
    return { contextBytes: context.cpuRam + context.gpuVram, memoryBytes, vramBytes };
  };
  const allowance = Number(asked.allowanceBytes);
  const cacheWithin = (bytes: number): number =>
    asked.embedding ? 0 : Math.min(Number(asked.prefixCacheBytes ?? Math.max(0, bytes)), freeMemoryBytes(sharedMemory));
  const fits = async (shape: Shape): Promise<boolean> => {
    const { memoryBytes, vramBytes } = await measure(shape);
    const cacheBytes = cacheWithin(shape.sequences > 1 ? allowance * prefixShares.least : 0);
    return memoryBytes + cacheBytes <= allowance && vramBytes <= Math.max(0, vram.free - llama.vramPaddingSize);
  };
  const shape = asked.embedding
    ? { sequences: 1, contextTokens: embedderTokens }
    : await chooseShape(asked, trainedTokens, fits);
  const threads = asked.exactThreads ? asked.threads : Math.min(asked.threads, llama.cpuMathCores);
  const { contextBytes, memoryBytes } = await measure(shape);
  const prefixCacheBytes = Math.floor(cacheWithin(Math.min(allowance - memoryBytes, allowance * prefixShares.most)));
  const sizes = { contextBytes, prefixCacheBytes, memoryBytes: memoryBytes + prefixCacheBytes };
  return { asked, llama, errors, threads, gpuLayers, useMmap, shape, batchTokens, ...sizes };
}
