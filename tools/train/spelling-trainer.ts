import {
  MAX_SPELLING_FEATURES,
  SPELLING_SCALE,
  SPELLING_WEIGHTS,
  spellingFeatures,
} from "../../cells/guard/names/spelling.ts";
import type { Random } from "./random.ts";

export function quantise(weights: Float32Array, scale: number): Int8Array {
  return Int8Array.from(weights, (weight) => Math.max(-127, Math.min(127, Math.round(weight * scale))));
}

/** Logistic regression from runs of letters to "is a name". */
export function trainSpelling(names: string[], others: string[], random: Random): Int8Array {
  const weights = new Float32Array(SPELLING_WEIGHTS);
  const slots = new Int32Array(MAX_SPELLING_FEATURES);
  for (let step = 0, steps = 1_200_000; step < steps; step++) {
    const target = step % 2;
    const word = random.pick(target ? names : others);
    const used = slots.subarray(0, spellingFeatures(word, 0, word.length, slots));
    let logOdds = 0;
    for (const slot of used) logOdds += weights[slot] ?? 0;
    const change = 0.03 * (1 - step / steps) * (target - 1 / (1 + Math.exp(-logOdds)));
    for (const slot of used) weights[slot] = (weights[slot] ?? 0) + change;
  }
  return quantise(weights, SPELLING_SCALE);
}
