import type { Bundle } from "../models/bundle.ts";

export type LocalModelSettings = {
  name: string;
  bundle: Bundle;
  device: "auto" | "cpu" | "gpu";
  /** For each sequence. Absent: what the model was trained for, as far as memory allows. */
  contextTokens?: number | undefined;
  /** Absent: eight, or fewer where memory is short. */
  sequences?: number | undefined;
  profile?: string | undefined;
};

export type InferenceSettings = {
  /** Absent: the cores that this process may use. */
  threads?: number | undefined;
  /** For all loaded models together. Absent: a share of the machine's or the container's memory. */
  memoryBudgetMb?: number | undefined;
  /** For each chat model's evicted prefixes, within that budget. Absent: a share of the model's part of it. */
  prefixCacheMb?: number | undefined;
  /** 0 keeps an idle model loaded. */
  idleUnloadSeconds: number;
  /** Calls that may wait for one model. */
  maxQueued: number;
};

/** What inference reports. Names and numbers only. */
export interface InferenceObserver {
  queueChanged(model: string, waiting: number, running: number): void;
  waited(model: string, queueMs: number): void;
  loaded(model: string, facts: { device: string; sequences: number; contextTokens: number; loadMs: number }): void;
  unloaded(model: string, reason: "idle" | "memory" | "crash" | "shutdown" | "operator"): void;
  failedToLoad(model: string, reason: string): void;
}
