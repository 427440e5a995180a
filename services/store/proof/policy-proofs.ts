import { LRUCache } from "lru-cache";
import type { PolicyProof } from "../../../cells/proof/bundle.ts";
import { append, type Frontier, inclusionPath, leafHash, rootOf } from "../../../cells/proof/tree.ts";
import { sha256 } from "../log.ts";
import type { Database } from "../tables.ts";
import { type EvidenceKinds, readEvidence } from "./evidence.ts";

type Tree = EvidenceKinds["policy"] & { places: Map<string, number>; nodes: Uint8Array[][] };

/** Proves parts of the policies that the cell has held. */
export class PolicyProofs {
  readonly #trees = new LRUCache<string, Tree>({
    max: 64,
    maxSize: 100_000,
    sizeCalculation: ({ texts }): number => texts.length,
    ttl: 10_000,
  });

  /** `wanted` are such as `workspace legal` and `tools legal`; the general part always comes. Without it, all do. */
  async prove(db: Database, root: string, wanted?: Iterable<string>): Promise<PolicyProof | undefined> {
    const tree = this.#trees.get(root) ?? (await this.#load(db, root));
    if (!tree) return undefined;
    const { texts, head, places, nodes } = tree;
    const indexes = wanted ? [0, ...[...wanted].flatMap((name) => places.get(name) ?? [])] : [...texts.keys()];
    const proofOf = (index: number): string[] =>
      inclusionPath(index, texts.length).map((step) =>
        Buffer.from(
          rootOf(
            sha256,
            step.map(({ level, index: at }) => nodes[level]?.[at] as Uint8Array),
          ),
        ).toString("base64"),
      );
    return {
      root,
      size: texts.length,
      head,
      parts: indexes.map((index) => ({ text: texts[index] as string, index, proof: proofOf(index) })),
    };
  }

  async #load(db: Database, root: string): Promise<Tree | undefined> {
    const [row] = await readEvidence(db, "policy", root);
    if (!row) return undefined;
    const tree: Tree = { ...row.value, places: new Map(), nodes: [] };
    const frontier: Frontier = { size: 0, roots: [] };
    for (const [at, text] of tree.texts.entries()) {
      const { part, id } = JSON.parse(text);
      const leaf = { level: 0, index: at, hash: leafHash(sha256, Buffer.from(text)) };
      tree.places.set(`${part} ${id}`, at);
      for (const { level, index, hash } of [leaf, ...append(sha256, frontier, leaf.hash)]) {
        tree.nodes[level] ??= [];
        tree.nodes[level][index] = hash;
      }
    }
    this.#trees.set(root, tree);
    return tree;
  }
}
