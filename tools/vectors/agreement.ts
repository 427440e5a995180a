import { readFile } from "node:fs/promises";
import type { Llama, LlamaModel, Token } from "node-llama-cpp";

/** What make.py records. */
export type Vectors = {
  tokens: { text: string; ids: number[] }[];
  nextTokens: { text: string; top: [id: number, probability: number][] }[];
  embeddings: { text: string; thousandths: number[] }[];
};

export type Agreement = {
  texts: number;
  /** The texts that llama.cpp splits into other tokens than the publisher does. */
  tokenisedOtherwise: string[];
  /** `distance` is the total variation distance, with everything outside the publisher's top 20 as one outcome. */
  nextTokens: { text: string; sameTop: boolean; distance: number }[];
  cosines: number[];
};

export async function measureAgreement(llama: Llama, modelPath: string, vectorsPath: string | URL): Promise<Agreement> {
  const vectors: Vectors = JSON.parse(await readFile(vectorsPath, "utf8"));
  const model = await llama.loadModel({ modelPath });
  try {
    return {
      texts: vectors.tokens.length,
      tokenisedOtherwise: vectors.tokens
        .filter(({ text, ids }) => model.tokenize(text, true).join() !== ids.join())
        .map(({ text }) => text),
      nextTokens: vectors.nextTokens.length > 0 ? await compareNextTokens(model, vectors.nextTokens) : [],
      cosines: vectors.embeddings.length > 0 ? await compareEmbeddings(model, vectors.embeddings) : [],
    };
  } finally {
    await model.dispose();
  }
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

async function compareNextTokens(model: LlamaModel, expected: Vectors["nextTokens"]): Promise<Agreement["nextTokens"]> {
  const sequence = (await model.createContext({ contextSize: 256 })).getSequence();
  // No cut-off and a temperature of one leave the model's own distribution.
  const generateNext = { probabilities: true, options: { temperature: 1, topK: 0, topP: 1, minP: 0 } };
  const results = [];
  for (const { text, top } of expected) {
    await sequence.clearHistory();
    const tokens = model.tokenize(text, true);
    const outputs = await sequence.controlledEvaluate([
      ...tokens.slice(0, -1),
      [tokens.at(-1) as Token, { generateNext }],
    ]);
    const probabilities = outputs.at(-1)?.next.probabilities ?? new Map<Token, number>();
    const gaps = top.map(([id, probability]) => (probabilities.get(id as Token) ?? 0) - probability);
    const restGap = Math.abs(gaps.reduce((sum, gap) => sum + gap, 0));
    const distance = gaps.reduce((sum, gap) => sum + Math.abs(gap), restGap) / 2;
    results.push({ text, sameTop: probabilities.keys().next().value === top[0]?.[0], distance });
  }
  return results;
}

async function compareEmbeddings(model: LlamaModel, expected: Vectors["embeddings"]): Promise<number[]> {
  const context = await model.createEmbeddingContext({ contextSize: 512 });
  const cosines = [];
  for (const { text, thousandths } of expected) {
    cosines.push((await context.getEmbeddingFor(text)).calculateCosineSimilarity(thousandths));
  }
  return cosines;
}
