import { equalBytes } from "@noble/curves/utils.js";

/** The Merkle tree of RFC 9162, section 2.1. The hash is a parameter: a cell's is native, a browser's is not. */
export type Sha256 = (bytes: Uint8Array) => Uint8Array;

/** The full subtree over the 2^level leaves that start at `index * 2^level`. */
export type NodeId = { level: number; index: number };

export type TreeNode = NodeId & { hash: Uint8Array };

/** All that appending needs: the roots of the full subtrees that cover the log, largest first. */
export type Frontier = { size: number; roots: Uint8Array[] };

export function leafHash(sha256: Sha256, leaf: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(1 + leaf.length);
  bytes.set(leaf, 1);
  return sha256(bytes);
}

const pair = new Uint8Array(65).fill(1);

function nodeHash(sha256: Sha256, left: Uint8Array, right: Uint8Array): Uint8Array {
  pair.set(left, 1);
  pair.set(right, 33);
  return sha256(pair);
}

/** Advances `frontier` by one leaf, and returns the inner nodes that this completes. */
export function append(sha256: Sha256, frontier: Frontier, leaf: Uint8Array): TreeNode[] {
  const completed: TreeNode[] = [];
  let hash = leaf;
  for (let index = frontier.size, level = 1; index % 2 === 1; level++) {
    hash = nodeHash(sha256, frontier.roots.pop() as Uint8Array, hash);
    index = (index - 1) / 2;
    completed.push({ level, index, hash });
  }
  frontier.roots.push(hash);
  frontier.size++;
  return completed;
}

/** The hash over adjacent full subtrees, given largest first. */
export function rootOf(sha256: Sha256, roots: Uint8Array[]): Uint8Array {
  if (roots.length === 0) return sha256(new Uint8Array());
  return roots.reduceRight((right, left) => nodeHash(sha256, left, right));
}

/** The nodes of an inclusion proof, from the leaf upwards. Each step's hash is `rootOf` its nodes. */
export function inclusionPath(index: number, size: number): NodeId[][] {
  const path: NodeId[][] = [];
  for (let start = 0, end = size; end - start > 1; ) {
    const split = start + 2 ** levelWithin(end - start - 1);
    if (index < split) {
      path.unshift(cover(split, end));
      end = split;
    } else {
      path.unshift(cover(start, split));
      start = split;
    }
  }
  return path;
}

/** The root that a proof leads to, or undefined if its length does not fit the index and size (section 2.1.3.2). */
export function rootFromProof(
  sha256: Sha256,
  leaf: { index: number; hash: Uint8Array },
  size: number,
  proof: Uint8Array[],
): Uint8Array | undefined {
  const path = inclusionPath(leaf.index, size);
  if (leaf.index >= size || path.length !== proof.length) return undefined;
  return proof.reduce((hash, sibling, step) => {
    const { level, index } = (path[step] as NodeId[])[0] as NodeId;
    return index * 2 ** level < leaf.index ? nodeHash(sha256, sibling, hash) : nodeHash(sha256, hash, sibling);
  }, leaf.hash);
}

/** The nodes of a consistency proof between two sizes (section 2.1.4.1). None if there is nothing to prove. */
export function consistencyPath(from: number, to: number): NodeId[][] {
  if (from === 0 || from >= to) return [];
  const { level, index } = cover(0, from).at(-1) as NodeId;
  // It is the way up from the earlier tree's last full subtree, which is left out where it is that tree's root.
  const above = inclusionPath(from - 1, to).slice(level);
  return index === 0 ? above : [[{ level, index }], ...above];
}

export type TreeHead = { size: number; root: Uint8Array };

/** Whether `proof` shows that `later` begins with the leaves of `earlier` (section 2.1.4.2). */
export function isConsistent(sha256: Sha256, earlier: TreeHead, later: TreeHead, proof: Uint8Array[]): boolean {
  const path = consistencyPath(earlier.size, later.size);
  if (earlier.size > later.size || path.length !== proof.length) return false;
  if (proof.some((hash) => hash.length !== 32)) return false;
  if (earlier.size === 0 && later.size > 0) return equalBytes(earlier.root, rootOf(sha256, []));
  const seeded = path.length > 0 && cover(0, earlier.size).length > 1;
  let before = seeded ? (proof[0] as Uint8Array) : earlier.root;
  let after = before;
  for (let step = seeded ? 1 : 0; step < path.length; step++) {
    const [{ level, index }, sibling] = [(path[step] as NodeId[])[0] as NodeId, proof[step] as Uint8Array];
    if (index * 2 ** level >= earlier.size) after = nodeHash(sha256, after, sibling);
    else [before, after] = [nodeHash(sha256, sibling, before), nodeHash(sha256, sibling, after)];
  }
  return equalBytes(before, earlier.root) && equalBytes(after, later.root);
}

/** The full subtrees over these leaves, largest first. */
export function cover(start: number, end: number): NodeId[] {
  if (start === end) return [];
  const level = levelWithin(end - start);
  return [{ level, index: start / 2 ** level }, ...cover(start + 2 ** level, end)];
}

/** The highest level whose subtree has at most `leaves` leaves. Shifts would stop at 32 bits. */
function levelWithin(leaves: number): number {
  return leaves.toString(2).length - 1;
}
