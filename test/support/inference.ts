import { readdirSync, readlinkSync, type Stats, statSync } from "node:fs";
import type { Message } from "../../cells/turn/message.ts";
import type { ChatRequest, Model, ModelCall, ModelEvent, Sampling } from "../../cells/turn/model.ts";
import { LocalModels } from "../../services/inference/local-models.ts";
import type { InferenceSettings, LocalModelSettings } from "../../services/inference/settings.ts";
import { modelThreads, testModel } from "./models.ts";

export type ModelChoice = Partial<LocalModelSettings> & { of: Parameters<typeof testModel>[0] };

/** Real models in real processes, and a line in `observed` for each load, unload and failure. */
export async function openModels(choices: Record<string, ModelChoice>, settings: Partial<InferenceSettings> = {}) {
  const models: LocalModelSettings[] = [];
  for (const [name, { of, ...more }] of Object.entries(choices)) {
    models.push({ name, bundle: (await testModel(of)).bundle, device: "cpu", ...more });
  }
  const observed: string[] = [];
  const local = new LocalModels({ idleUnloadSeconds: 0, maxQueued: 256, threads: modelThreads, ...settings }, models, {
    queueChanged() {},
    waited() {},
    loaded: (name) => observed.push(`${name} loaded`),
    unloaded: (name, reason) => observed.push(`${name} unloaded: ${reason}`),
    failedToLoad: (name) => observed.push(`${name} failed`),
  });
  return { local, observed, status: (name: string) => local.status().find((model) => model.name === name)! };
}

export function says(role: Message["role"], text: string): Message {
  return { role, parts: [{ type: "text", text }] };
}

/** Greedy unless `sampling` says otherwise. */
export function asking(prompt: string | Message[], sampling: Sampling = {}, more: Partial<ChatRequest> = {}) {
  return {
    messages: typeof prompt === "string" ? [says("user", prompt)] : prompt,
    tools: [],
    toolChoice: "auto",
    parallelToolCalls: true,
    format: { type: "text" },
    sampling: { temperature: 0, maxTokens: 16, ...sampling },
    ...more,
  } satisfies ChatRequest;
}

export function caller(more: Partial<ModelCall> = {}): ModelCall {
  return { workspace: "legal", principal: "anna", signal: new AbortController().signal, ...more };
}

export async function collect(batches: AsyncIterable<ModelEvent[]>) {
  const events: ModelEvent[] = [];
  for await (const batch of batches) events.push(...batch);
  return {
    events,
    text: events.map((event) => (event.type === "text" ? event.text : "")).join(""),
    usage: events.findLast((event) => event.type === "usage")!.usage,
    finish: events.find((event) => event.type === "finish")!,
  };
}

export function answer(model: Model, request: ChatRequest, call: Partial<ModelCall> = {}) {
  return collect(model.chat(request, caller(call)));
}

/** SmolLM2's tokens that end an answer, forbidden. */
export const endless: Sampling = { maxTokens: undefined, logitBias: { 0: -100, 2: -100 } };

/** Resolves once an answer that would fill the context has begun. */
export async function occupy(model: Model, call: Partial<ModelCall> = {}) {
  const stream = model.chat(asking("Tell a long story.", { ...endless, temperature: 1 }), caller(call));
  const batches = stream[Symbol.asyncIterator]();
  await batches.next();
  return { rest: { [Symbol.asyncIterator]: () => batches }, leave: () => batches.return?.() };
}

/** The evicted prefixes that a model's process holds. */
export function stateFilesOf(pid: number): Stats[] {
  return readdirSync(`/proc/${pid}/fd`).flatMap((file) => {
    const path = `/proc/${pid}/fd/${file}`;
    try {
      return readlinkSync(path).startsWith("/dev/shm/cloister-") ? statSync(path) : [];
    } catch {
      // It was closed meanwhile.
      return [];
    }
  });
}
