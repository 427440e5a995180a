import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import type { Random } from "./random.ts";

type Tensor = { shape: [number, number]; data_offsets: [number, number] };
export type Vectors = { vocabulary: string[]; capitalised: Map<string, Float32Array> };

/** Reads the table of word vectors, and nothing else, of a BERT model. Each comes back with length one. */
export function readVectors(folder: string): Vectors {
  const vocabulary = readFileSync(join(folder, "vocab.txt"), "utf8").split("\n");
  const file = openSync(join(folder, "model.safetensors"), "r");
  const read = (position: number, length: number): ArrayBuffer => {
    const bytes = new Uint8Array(length);
    readSync(file, bytes, 0, length, position);
    return bytes.buffer;
  };
  const headerBytes = new DataView(read(0, 8)).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(read(8, headerBytes)));
  const { shape, data_offsets: offsets }: Tensor = header["bert.embeddings.word_embeddings.weight"];
  const rowBytes = shape[1] * 4;
  const capitalised = new Map<string, Float32Array>();
  for (const [row, word] of vocabulary.entries()) {
    if (!/^\p{Lu}\p{Ll}{2,}$/u.test(word) || word >= "\u0530") continue;
    const vector = new Float32Array(read(8 + headerBytes + offsets[0] + row * rowBytes, rowBytes));
    const length = Math.sqrt(dot(vector, vector));
    for (let at = 0; at < vector.length; at++) vector[at] = (vector[at] ?? 0) / length;
    capitalised.set(word, vector);
  }
  closeSync(file);
  return { vocabulary, capitalised };
}

function dot(left: Float32Array, right: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < left.length; at++) sum += (left[at] ?? 0) * (right[at] ?? 0);
  return sum;
}

/** Logistic regression on the words that have a label; gives the log-odds of every word. */
export function probe(
  { capitalised }: Vectors,
  labelOf: (word: string) => boolean | undefined,
  random: Random,
): Map<string, number> {
  const examples = [...capitalised].flatMap(([word, vector]) => {
    const label = labelOf(word);
    return label === undefined ? [] : [{ vector, target: label ? 1 : 0 }];
  });
  const weights = new Float32Array(examples[0]?.vector.length ?? 0);
  for (const rate of [1, 0.5, 0.2, 0.05]) {
    for (const { vector, target } of random.shuffled(examples)) {
      const step = rate * (target - 1 / (1 + Math.exp(-dot(weights, vector))));
      for (let at = 0; at < weights.length; at++) weights[at] = (weights[at] ?? 0) + step * (vector[at] ?? 0);
    }
  }
  return new Map([...capitalised].map(([word, vector]) => [word, dot(weights, vector)]));
}
