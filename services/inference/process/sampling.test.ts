import { expect, it } from "vitest";
import { samplerConfig, samplingDefaults } from "./sampling.ts";

const of = (general: object) => ({ defaults: samplingDefaults(general), vocabularySize: 100, contextTokens: 10 });

it("cuts nothing by default, and prefers the caller's value to the model's own", () => {
  expect(samplerConfig({ seed: 1 }, of({}))).toEqual({ temperature: 1, seed: 1 });
  const stated = of({ sampling: { temp: 0.6, top_k: 20, top_p: 0.95 } });
  expect(samplerConfig({ seed: 1, topP: 1 }, stated)).toEqual({ temperature: 0.6, topK: 20, seed: 1 });
});

it.each([-1, 2 ** 32 - 1, 2 ** 53, -(2 ** 63)])("never turns the seed %d into llama.cpp's random one", (seed) => {
  expect(samplerConfig({ seed }, of({})).seed).toSatisfy((used: number) => used >= 0 && used < 2 ** 32 - 1);
});
