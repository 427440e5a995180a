import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { ScanMemory } from "../../cells/guard/findings.ts";
import type { Span } from "../../cells/guard/kinds.ts";

/** Holds digests and offsets, and no text. */
export function scanMemory(): ScanMemory {
  const found = new LRUCache<string, Span[]>({
    max: 20_000,
    maxSize: 100_000,
    sizeCalculation: (spans): number => 1 + spans.length,
  });
  return {
    keyOf: (scope, text) => hash("sha256", `${scope}\n${text}`, "base64"),
    get: (key) => found.get(key),
    set: (key, spans) => found.set(key, spans),
  };
}
