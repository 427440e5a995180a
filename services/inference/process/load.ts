import { setTimeout } from "node:timers/promises";
import type { LlamaModel } from "node-llama-cpp";
import { createPrompter } from "../prompt/prompter.ts";
import { contextStepTokens } from "../shape.ts";
import { NativeContext } from "./binding.ts";
import { ChatEngine } from "./chat-engine.ts";
import { EmbeddingEngine } from "./embedding-engine.ts";
import type { Engine } from "./engine.ts";
import type { Outbox } from "./outbox.ts";
import type { LoadPlan } from "./plan.ts";
import { samplingDefaults } from "./sampling.ts";
import { Sequences } from "./sequences.ts";
import { StateFiles, sharedMemory } from "./state-files.ts";
import { Tokenizer } from "./tokenizer.ts";
import { Vocabulary } from "./vocabulary.ts";

type Facts = { device: string; sequences: number; contextTokens: number; longestTokenChars: number };

export async function load(plan: LoadPlan, outbox: Outbox): Promise<{ engine: Engine; facts: Facts }> {
  const { llama, asked, gpuLayers, useMmap } = plan;
  plan.errors.length = 0;
  try {
    // The plan has checked the memory, against the cell's budget.
    const options = { modelPath: asked.weightsPath, gpuLayers, useMmap, ignoreMemorySafetyChecks: true };
    const model = await llama.loadModel(options);
    const vocabulary = new Vocabulary(model);
    const engine = await (asked.embedding ? embedder(model, plan, outbox) : chatter(model, vocabulary, plan, outbox));
    const device = (model.gpuLayers > 0 && llama.gpu) || "cpu";
    return { engine, facts: { ...plan.shape, device, longestTokenChars: vocabulary.longestTokenChars } };
  } catch (error) {
    // llama.cpp's log comes from another thread, and may arrive after the failure that it explains.
    await setTimeout(100);
    throw new Error([(error as Error).message, ...plan.errors].join(": "));
  }
}

async function embedder(model: LlamaModel, plan: LoadPlan, outbox: Outbox): Promise<Engine> {
  const context = await model.createEmbeddingContext({
    // The library keeps one position free.
    contextSize: plan.shape.contextTokens + 1,
    batchSize: plan.batchTokens,
    threads: plan.threads,
    ignoreMemorySafetyChecks: true,
  });
  return new EmbeddingEngine(context, plan.shape.contextTokens, outbox);
}

async function chatter(model: LlamaModel, vocabulary: Vocabulary, plan: LoadPlan, outbox: Outbox): Promise<Engine> {
  const { general, tokenizer } = model.fileInfo.metadata;
  const { sequences, contextTokens } = plan.shape;
  const prompter = createPrompter({
    architecture: general.architecture,
    name: general.name ?? "",
    chatTemplate: tokenizer.chat_template,
    bosText: model.tokens.bosString ?? "",
    eosText: model.tokens.eosString ?? "",
    profile: plan.asked.profile,
  });
  const context = new NativeContext(
    await model.createContext({
      contextSize: Math.ceil(contextTokens / contextStepTokens) * contextStepTokens,
      sequences,
      batchSize: Math.max(plan.batchTokens, sequences),
      threads: plan.threads,
      failedCreationRemedy: false,
      ignoreMemorySafetyChecks: true,
    }),
  );
  // A copy reads and writes a sequence's whole buffer on one thread, however little of it is used.
  const copyPasses = (5 * plan.contextBytes) / sequences / model.size;
  const states = new StateFiles(context, {
    folder: sharedMemory,
    budgetBytes: plan.prefixCacheBytes,
    bytesPerToken: plan.contextBytes / sequences / contextTokens,
  });
  return new ChatEngine({
    context,
    vocabulary,
    tokenizer: new Tokenizer(model, vocabulary),
    prompter,
    sequences: new Sequences(context, vocabulary, { count: sequences, contextTokens, copyPasses, states }),
    defaults: samplingDefaults(general),
    contextTokens,
    batchTokens: plan.batchTokens,
    outbox,
  });
}
