import type { Guards } from "../../cells/guard/findings.ts";
import { type Repeating, repeat } from "../config/repeat.ts";
import { scanMemory } from "../guard/scan-memory.ts";
import type { LocalModels } from "../inference/local-models.ts";
import type { Runner } from "../sessions/runner.ts";
import type { Store } from "../store/store.ts";

const lookEveryMs = 1000;

export type Memories = {
  store: Store;
  guards: Guards;
  sessions: Runner;
  localModels: LocalModels;
  onForgotten(): void;
};

/** Any process may erase, or delete a session, so each that serves looks to the store, and drops what it holds in memory. */
export async function followErasures(memories: Memories): Promise<Repeating> {
  let seen = await memories.store.countErasures();
  async function look(): Promise<void> {
    const count = await memories.store.countErasures();
    if (count !== seen) await forget(memories);
    seen = count;
    const evaluated = memories.localModels.sessions();
    if (evaluated.length > 0) memories.localModels.forget(await memories.store.missingSessions(evaluated));
  }
  // What fails now is still due at the next look.
  return repeat(lookEveryMs, () => look().catch(() => {}));
}

async function forget({ store, guards, sessions, localModels, onForgotten }: Memories): Promise<void> {
  await sessions.stopFenced();
  guards.memory = scanMemory();
  await store.forgetSketches();
  // Only the end of its process clears all that a model has evaluated. The next call loads it again.
  for (const { name } of localModels.status()) localModels.unload(name).catch(() => {});
  onForgotten();
}
