import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { expect, it } from "vitest";
import { append, type Frontier, inclusionPath, leafHash, rootFromProof, rootOf } from "./tree.ts";

/** The recursive definition of RFC 9162, section 2.1.1. */
function treeHash(leaves: Uint8Array[]): Uint8Array {
  if (leaves.length === 1) return sha256(concatBytes(Uint8Array.of(0), leaves[0]!));
  let split = 1;
  while (split * 2 < leaves.length) split *= 2;
  return sha256(concatBytes(Uint8Array.of(1), treeHash(leaves.slice(0, split)), treeHash(leaves.slice(split))));
}

const leaves = Array.from({ length: 35 }, (_, index) => Uint8Array.of(index));

it("keeps the root that the definition gives, and proves every leaf at every size", () => {
  const frontier: Frontier = { size: 0, roots: [] };
  for (const [last, leaf] of leaves.entries()) {
    append(sha256, frontier, leafHash(sha256, leaf));
    const root = treeHash(leaves.slice(0, last + 1));
    expect(rootOf(sha256, frontier.roots)).toEqual(root);
    for (let index = 0; index <= last; index++) {
      const proof = inclusionPath(index, last + 1).map((nodes) =>
        rootOf(
          sha256,
          nodes.map(({ level, index }) => treeHash(leaves.slice(index * 2 ** level, (index + 1) * 2 ** level))),
        ),
      );
      const hash = leafHash(sha256, leaves[index]!);
      expect(rootFromProof(sha256, { index, hash }, last + 1, proof)).toEqual(root);
      expect(rootFromProof(sha256, { index: index + 1, hash }, last + 1, proof)).not.toEqual(root);
    }
  }
});

it("finds paths beyond 32 bits", () => {
  expect(inclusionPath(2 ** 40, 2 ** 40 + 1)).toEqual([[{ level: 40, index: 0 }]]);
});
