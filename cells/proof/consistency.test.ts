import { sha256 } from "@noble/hashes/sha2.js";
import { base64 } from "@scure/base";
import { expect, it } from "vitest";
import { breachOf } from "./consistency.ts";
import { append, consistencyPath, type Frontier, leafHash, rootOf, type TreeHead } from "./tree.ts";

const leavesOf = (size: number, altered = -1): Uint8Array[] =>
  Array.from({ length: size }, (_, at) => leafHash(sha256, Uint8Array.of(at, at === altered ? 1 : 0)));

function headOf(leaves: Uint8Array[]): TreeHead {
  const frontier: Frontier = { size: 0, roots: [] };
  for (const leaf of leaves) append(sha256, frontier, leaf);
  return { size: leaves.length, root: rootOf(sha256, frontier.roots) };
}

const proofOf = (leaves: Uint8Array[], from: number): string[] =>
  consistencyPath(from, leaves.length).map((nodes) => {
    const roots = nodes.map(({ level, index }) => headOf(leaves.slice(index << level, (index + 1) << level)).root);
    return base64.encode(rootOf(sha256, roots));
  });

it("accepts every extension, and no proof with a hash changed, dropped or added", () => {
  const other = base64.encode(new Uint8Array(32));
  for (let to = 0; to <= 21; to++) {
    const leaves = leavesOf(to);
    for (let from = 0; from <= to; from++) {
      const [earlier, later, proof] = [headOf(leaves.slice(0, from)), headOf(leaves), proofOf(leaves, from)];
      expect(breachOf(earlier, later, proof)).toBeUndefined();
      if (from === to) continue;
      const changed = proof.map((_, at) => proof.map((hash, step) => (step === at ? other : hash)));
      const dropped = proof.map((_, at) => proof.filter((_hash, step) => step !== at));
      for (const wrong of [...changed, ...dropped, [...proof, other]])
        expect(breachOf(earlier, later, wrong)).toBe("rewritten");
    }
  }
});

it("names a truncated, a forked and a rewritten log", () => {
  const earlier = headOf(leavesOf(7));
  expect(breachOf(earlier, headOf(leavesOf(6)), [])).toBe("truncated");
  for (let altered = 0; altered < 7; altered++) {
    expect(breachOf(earlier, headOf(leavesOf(7, altered)), [])).toBe("forked");
    const leaves = leavesOf(12, altered);
    expect(breachOf(earlier, headOf(leaves), proofOf(leaves, 7))).toBe("rewritten");
  }
});
