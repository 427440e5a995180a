import { getLlama, type Llama, LlamaLogLevel } from "node-llama-cpp";
import { afterAll, beforeAll, expect, it } from "vitest";
import { mean, measureAgreement } from "../tools/vectors/agreement.ts";
import { testModel } from "./support/models.ts";

let llama: Llama;
const weights = { tiny: "", small: "", embedder: "" };

beforeAll(async () => {
  for (const which of ["tiny", "small", "embedder"] as const)
    weights[which] = (await testModel(which)).bundle.weightsPath;
  // The default of at least four threads spins for minutes on a machine with fewer cores.
  llama = await getLlama({ build: "never", maxThreads: 1, logLevel: LlamaLogLevel.error });
});
afterAll(() => llama.dispose());

const measure = (which: keyof typeof weights) =>
  measureAgreement(llama, weights[which], new URL(`vectors/${which}.json`, import.meta.url));

// The bounds leave room for another CPU's rounding above the figures in docs/models.md.
it.each([
  { which: "tiny", minSameTop: 18, maxMeanDistance: 0.04 },
  { which: "small", minSameTop: 12, maxMeanDistance: 0.2 },
] as const)(
  "$which tokenises and predicts as its publisher's runtime does",
  async ({ which, minSameTop, maxMeanDistance }) => {
    const { tokenisedOtherwise, nextTokens } = await measure(which);
    expect(tokenisedOtherwise).toEqual([]);
    expect(nextTokens.filter((result) => result.sameTop).length).toBeGreaterThanOrEqual(minSameTop);
    expect(mean(nextTokens.map((result) => result.distance))).toBeLessThan(maxMeanDistance);
  },
);

it("the embedder tokenises and embeds as its publisher's runtime does", async () => {
  const { tokenisedOtherwise, cosines } = await measure("embedder");
  // These come from llama.cpp's WordPiece code, which no GGUF setting changes; docs/models.md explains them.
  expect(tokenisedOtherwise).toEqual(["안녕하세요, 서울입니다", "नमस्ते दुनिया, किताब", "ab".repeat(60)]);
  expect(cosines).toHaveLength(16);
  expect(Math.min(...cosines)).toBeGreaterThan(0.998);
});
