import type { Statement } from "../../cells/proof/statement.ts";
import { cover, inclusionPath } from "../../cells/proof/tree.ts";
import { receiptType } from "../../cells/proof/type-names.ts";
import type { LeafListing } from "../store/leaves.ts";
import type { Store } from "../store/store.ts";
import { type ContextLine, type Event, eventOf, type Filter } from "./event.ts";

const positionsAPage = 1024;

/** Once `lines` are delivered, nothing up to and with the position `through` is owed. */
export type Page = { lines: object[]; through: number };

export function latestEvidence(store: Store): ReturnType<Store["evidenceFor"]> {
  return store.evidenceFor(Number.MAX_SAFE_INTEGER);
}

export function listedEvent(leaf: LeafListing): { statement: Statement; event: Event } {
  try {
    const statement: Statement = JSON.parse(leaf.statement);
    return { statement, event: eventOf(statement, leaf) };
  } catch {
    throw new Error(`Leaf ${leaf.position} is damaged. Run \`cloister audit verify\`.`);
  }
}

/** Reads a log as an export's lines: a checkpoint, then the events under it, each policy before its first use. */
export class Exporter {
  readonly #store: Store;
  readonly #filter: Filter;
  readonly #filtered: boolean;
  readonly #policies = new Set<string>();
  #begun = false;

  constructor(store: Store, filter: Filter) {
    this.#store = store;
    this.#filter = filter;
    this.#filtered = Object.values(filter).some((value) => value !== undefined);
  }

  /** From the position after this one up to the log's present end. */
  async *pages(after: number): AsyncIterable<Page> {
    const { size, ...evidence } = await latestEvidence(this.#store);
    if (after >= size)
      throw new Error(`The log has ${size} leaves, and none at position ${after}: it is another log, or was cut.`);
    if (this.#begun && after === size - 1) return;
    const from = after + 1;
    const frontier = this.#filtered ? null : await this.#store.hashesOf(cover(0, from).map((node) => [node]));
    const opening: ContextLine[] = [{ type: "cloister.checkpoint", from, frontier, ...evidence }];
    if (!this.#begun) yield { lines: opening.splice(0), through: after };
    this.#begun = true;
    const span = await this.#store.leafSpan(this.#filter);
    const end = Math.min(size, span.before);
    for (let done = Math.max(after, span.after); done + 1 < end; done += positionsAPage) {
      const before = Math.min(end, done + 1 + positionsAPage);
      const lines: object[] = [];
      for (const leaf of await this.#store.listLeaves({ ...this.#filter, after: done, before, limit: positionsAPage }))
        lines.push(...opening.splice(0), ...(await this.#linesOf(leaf, size)));
      if (lines.length > 0) yield { lines, through: before - 1 };
    }
    yield { lines: [], through: size - 1 };
  }

  async #linesOf(leaf: LeafListing, size: number): Promise<object[]> {
    const { statement, event } = listedEvent(leaf);
    const { policyRoot, earlierPolicies = [] } = statement.predicateType === receiptType ? statement.predicate : {};
    const lines: object[] = [];
    for (const root of [...earlierPolicies.map((each) => each.root), policyRoot]) {
      if (root === undefined || this.#policies.has(root)) continue;
      this.#policies.add(root);
      const policy = await this.#store.wholePolicy(root);
      if (policy) lines.push({ type: "cloister.policy", ...policy } satisfies ContextLine);
    }
    const proof = this.#filtered ? await this.#store.hashesOf(inclusionPath(leaf.position, size)) : undefined;
    return [...lines, { ...event, statement: leaf.statement, proof }];
  }
}
