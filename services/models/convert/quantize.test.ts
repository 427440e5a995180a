import { readFileSync } from "node:fs";
import { getFloat16, setFloat16 } from "@petamoriken/float16";
import { describe, expect, it } from "vitest";
import { encoders, float16Bits, quantizations } from "./quantize.ts";

// Made with `gguf.quants.quantize` of llama.cpp's Python package.
const vector = JSON.parse(readFileSync(new URL("../../../test/vectors/quantize.json", import.meta.url), "utf8"));

describe.each(quantizations)("%s", (name) => {
  it("gives the bytes that llama.cpp gives", () => {
    const out = new DataView(new ArrayBuffer(vector[name].length / 2));
    encoders[name](Float32Array.from(vector.values), out, 0);
    expect(Buffer.from(out.buffer).toString("hex")).toBe(vector[name]);
  });

  it.each([Number.NaN, Number.POSITIVE_INFINITY, 1e9])("refuses %d", (value) => {
    const block = new Float32Array(32).fill(1).fill(value, 7, 8);
    expect(() => encoders[name](block, new DataView(new ArrayBuffer(34)), 0)).toThrow(RangeError);
  });
});

it("rounds a scale correctly at, between and beside every half-precision number", () => {
  const view = new DataView(new ArrayBuffer(2));
  const half = (bits: number) => {
    view.setUint16(0, bits);
    return getFloat16(view, 0);
  };
  const wrong = [];
  for (let bits = 0; bits < 0x7bff; bits++) {
    const middle = (half(bits) + half(bits + 1)) / 2;
    for (const value of [half(bits), middle, -middle, middle * (1 - 2 ** -23), middle * (1 + 2 ** -23)].map(
      Math.fround,
    )) {
      setFloat16(view, 0, value);
      if (float16Bits(value) !== view.getUint16(0)) wrong.push(value);
    }
  }
  expect(wrong).toEqual([]);
});
