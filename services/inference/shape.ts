/** How many conversations a model holds at once, and how long each may be. */
export type Shape = { sequences: number; contextTokens: number };

export const defaultSequences = 8;

/** A context is cut to this before any sequence is given up, and below it only once there is one left. */
const usefulContextTokens = 8192;
const leastContextTokens = 512;

/** llama.cpp allocates a context in multiples of this. */
export const contextStepTokens = 256;

/** The largest shape that `fits`, changing only what was not `asked`. If none does, the smallest. */
export async function chooseShape(
  asked: { sequences?: number | undefined; contextTokens?: number | undefined },
  trainedTokens: number,
  fits: (shape: Shape) => Promise<boolean>,
): Promise<Shape> {
  const most = asked.sequences ?? defaultSequences;
  const fewest = asked.sequences ?? 1;
  const contexts = (from: number, to: number, sequences: number): Shape[] => {
    const shapes: Shape[] = [];
    for (let tokens = from; tokens > to; tokens = (Math.ceil(tokens / contextStepTokens) - 1) * contextStepTokens) {
      shapes.push({ sequences, contextTokens: tokens });
    }
    return shapes;
  };
  const longest = asked.contextTokens ?? trainedTokens;
  const useful = asked.contextTokens ?? Math.min(trainedTokens, usefulContextTokens);
  const smallest = { sequences: fewest, contextTokens: asked.contextTokens ?? Math.min(useful, leastContextTokens) };
  const descending = [
    ...contexts(longest, useful, most),
    ...Array.from({ length: most - fewest }, (_, fewer) => ({ sequences: most - fewer, contextTokens: useful })),
    ...contexts(useful, smallest.contextTokens, fewest),
  ];
  // Each estimate builds a graph, so this bisects, after trying the likeliest answer.
  let [low, high] = [0, descending.length];
  for (let middle = 0; low < high; middle = (low + high) >> 1) {
    if (await fits(descending[middle] ?? smallest)) high = middle;
    else low = middle + 1;
  }
  return descending[low] ?? smallest;
}
