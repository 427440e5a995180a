// ggml's reference quantisers. Every step is rounded to 32 bits as C does it, so the bytes come out the same.

export const quantizations = ["Q4_0", "Q8_0"] as const;
export type Quantization = (typeof quantizations)[number];
export type Storage = Quantization | "F32";

export const blockWeights = 32;
const { abs, fround } = Math;
const maxFloat16 = 65504;

/** Writes `values` into `out` from byte `start`. Throws a RangeError for a value that the format cannot hold. */
export type Encoder = (values: Float32Array, out: DataView, start: number) => void;

export const encoders: Record<Storage, Encoder> = { F32: encodeF32, Q4_0: encodeQ4, Q8_0: encodeQ8 };

function encodeF32(values: Float32Array, out: DataView, start: number): void {
  for (const [index, value] of values.entries()) {
    if (!Number.isFinite(value)) throw new RangeError("a weight is not a finite number");
    out.setFloat32(start + index * 4, value, true);
  }
}

function encodeQ4(values: Float32Array, out: DataView, start: number): void {
  for (let first = 0, at = start; first < values.length; first += blockWeights, at += 18) {
    const inverse = putScale(fround(extreme(values, first) / -8), out, at);
    for (let index = 0; index < 16; index++) {
      const low = fround(fround((values[first + index] as number) * inverse) + 8.5) | 0;
      const high = fround(fround((values[first + index + 16] as number) * inverse) + 8.5) | 0;
      // Subtracting the fifth bit turns 16, the only value out of range, into 15.
      out.setUint8(at + 2 + index, (low - (low >> 4)) | ((high - (high >> 4)) << 4));
    }
  }
}

function encodeQ8(values: Float32Array, out: DataView, start: number): void {
  for (let first = 0, at = start; first < values.length; first += blockWeights, at += 34) {
    const inverse = putScale(fround(abs(extreme(values, first)) / 127), out, at);
    for (let index = 0; index < blockWeights; index++) {
      const scaled = fround((values[first + index] as number) * inverse);
      // Halves round away from zero, which `Math.round` does not do.
      out.setInt8(at + 2 + index, ((scaled * 2) | 0) - (scaled | 0));
    }
  }
}

/** The block's first value of greatest magnitude, with its sign; NaN if any value is not finite. */
function extreme(values: Float32Array, first: number): number {
  let largest = 0;
  let magnitude = 0;
  let sum = 0;
  for (let index = first; index < first + blockWeights; index++) {
    const value = values[index] as number;
    sum += value;
    if (abs(value) > magnitude) {
      magnitude = abs(value);
      largest = value;
    }
  }
  return Number.isFinite(sum) ? largest : Number.NaN;
}

/** Stores a block's scale and returns its inverse. */
function putScale(scale: number, out: DataView, at: number): number {
  if (!(abs(scale) <= maxFloat16)) throw new RangeError("a weight is too large, or not a number");
  out.setUint16(at, float16Bits(scale), true);
  return scale === 0 ? 0 : fround(1 / scale);
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** The nearest half-precision number, ties to even. A library's general one took longer than all the rest. */
export function float16Bits(value: number): number {
  float[0] = value;
  const sign = ((floatBits[0] as number) >>> 16) & 0x8000;
  if (abs(value) < 2 ** -14) {
    // The last bit of 0.5 is worth 2^-24, as in a subnormal half, so this addition does the rounding.
    float[0] = abs(value) + 0.5;
    return sign | ((floatBits[0] as number) & 0x7ff);
  }
  const rebased = ((floatBits[0] as number) & 0x7fffffff) - ((127 - 15) << 23);
  return sign | ((rebased + 0xfff + ((rebased >> 13) & 1)) >> 13);
}
