/** One byte for each dimension. A cosine does not depend on the scale, so none is kept. */
export function quantized(vector: Float32Array): Int8Array {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), Number.MIN_VALUE);
  return Int8Array.from(vector, (value) => Math.round((127 * value) / largest));
}

export function cosine(one: Float32Array, other: Int8Array): number {
  let [product, ones, others] = [0, 0, 0];
  for (let at = 0; at < one.length; at++) {
    const a = one[at] as number;
    const b = other[at] as number;
    product += a * b;
    ones += a * a;
    others += b * b;
  }
  return product / Math.sqrt(ones * others) || 0;
}

/** The sign of each dimension. */
export function sketchOf(vector: Float32Array): Int32Array {
  const words = new Int32Array(Math.ceil(vector.length / 32));
  for (const [at, value] of vector.entries()) if (value > 0) words[at >> 5] = (words[at >> 5] as number) | (1 << at);
  return words;
}

/** How many bits differ between a sketch and the one that starts at `from` in `words`. */
export function distance(sketch: Int32Array, words: Int32Array, from: number): number {
  let count = 0;
  for (let at = 0; at < sketch.length; at++) {
    let bits = (sketch[at] as number) ^ (words[from + at] as number);
    bits -= (bits >>> 1) & 0x55555555;
    bits = (bits & 0x33333333) + ((bits >>> 2) & 0x33333333);
    count += Math.imul((bits + (bits >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return count;
}
