/** What keeps a hostile schema from stalling the model's process. docs/tools-and-json.md states them. */
export const limits = {
  schemaCharacters: 200_000,
  schemaDepth: 64,
  /** How deep a value may nest. A schema that is too large when unrolled that far gets the next depth. */
  valueDepths: [24, 8, 5],
  /** For one attempt at one schema; a step is about one rule. */
  steps: 40_000,
  /** llama.cpp refuses rules that are chained more than 256 deep, as optional properties are. */
  properties: 200,
  enumValues: 1000,
  branches: 256,
  /** Readings of a text that llama.cpp may have to follow at once. */
  ambiguity: 256,
  minCount: 2000,
  /** A larger `maxLength` or `maxItems` is held to this, which no answer reaches. */
  maxCount: 262_144,
  uniqueValues: 8,
  patternCharacters: 1000,
  patternStates: 2000,
  /** With a pattern or format, a larger `maxLength` is held to this. */
  patternedLength: 512,
} as const;

/** Thrown inside the compiler, which adds the schema's path. */
export class TooComplex extends Error {}
