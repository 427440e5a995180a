import { randomInt } from "node:crypto";
import type { Sampling } from "../../../cells/turn/model.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { SamplerConfig } from "./binding.ts";

export type SamplingDefaults = { temperature: number; topP: number; topK: number; minP: number };

/** llama.cpp takes the seed 2³² − 1 to mean a random one, so seeds are taken modulo it. */
const seeds = 2 ** 32 - 1;

/** OpenAI's defaults, which cut nothing from the distribution, unless the GGUF's `general` section has its own. */
export function samplingDefaults(general: object): SamplingDefaults {
  const stated = (general as { sampling?: Record<string, unknown> }).sampling ?? {};
  const value = (key: string, otherwise: number): number => (typeof stated[key] === "number" ? stated[key] : otherwise);
  return { temperature: value("temp", 1), topP: value("top_p", 1), topK: value("top_k", 0), minP: value("min_p", 0) };
}

/** Throws `invalid_request`, naming the parameter, for a value that cannot be honoured. */
export function samplerConfig(
  sampling: Sampling,
  model: { defaults: SamplingDefaults; vocabularySize: number; contextTokens: number },
): SamplerConfig {
  const { defaults, vocabularySize } = model;
  within("max_tokens", sampling.maxTokens, 1, Number.POSITIVE_INFINITY);
  const temperature = within("temperature", sampling.temperature, 0, 2) ?? defaults.temperature;
  const topP = within("top_p", sampling.topP, 0, 1) ?? defaults.topP;
  const topK = within("top_k", sampling.topK, -1, Number.POSITIVE_INFINITY) ?? defaults.topK;
  const minP = within("min_p", sampling.minP, 0, 1) ?? defaults.minP;
  const frequency = within("frequency_penalty", sampling.frequencyPenalty, -2, 2) ?? 0;
  const presence = within("presence_penalty", sampling.presencePenalty, -2, 2) ?? 0;
  const biases = Object.entries(sampling.logitBias ?? {});
  for (const [token, bias] of biases) {
    within("logit_bias", bias, -100, 100);
    if (!/^\d+$/.test(token) || Number(token) >= vocabularySize) {
      throw invalid("logit_bias", `The keys of logit_bias must be this model's token ids, 0 to ${vocabularySize - 1}.`);
    }
  }
  // A filter that would cut nothing is left out, since it would still sort the vocabulary for every token.
  return {
    // Dividing by less would overflow a logit, and is greedy in all but name.
    temperature: temperature < 1e-4 ? 0 : temperature,
    seed: sampling.seed === undefined ? randomInt(seeds) : ((sampling.seed % seeds) + seeds) % seeds,
    ...(topK > 0 && topK < vocabularySize && { topK }),
    ...(topP < 1 && { topP }),
    ...(minP > 0 && { minP }),
    ...((frequency !== 0 || presence !== 0) && {
      repeatPenaltyTokens: new Uint32Array(),
      repeatPenaltyMaxTokens: model.contextTokens,
      repeatPenaltyFrequencyPenalty: frequency,
      repeatPenaltyPresencePenalty: presence,
    }),
    ...(biases.length > 0 && {
      tokenBiasKeys: Uint32Array.from(biases, ([token]) => Number(token)),
      tokenBiasValues: Float32Array.from(biases, ([, bias]) => bias),
    }),
  };
}

function within(param: string, value: number | undefined, least: number, most: number): number | undefined {
  if (value === undefined || (value >= least && value <= most)) return value;
  const range = Number.isFinite(most) ? `between ${least} and ${most}` : `at least ${least}`;
  throw invalid(param, `${param} must be ${range}.`);
}

function invalid(param: string, message: string): Fault {
  return new Fault(notice("invalid_request", message, { param }));
}
