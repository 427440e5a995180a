import { type Note, signerOf } from "../../cells/proof/note.ts";
import type { OpenLog } from "../../cells/proof/open-log.ts";
import { ProofError } from "../../cells/proof/proof-error.ts";
import type { Restore } from "../../cells/proof/succession.ts";
import { append, type Frontier, rootOf } from "../../cells/proof/tree.ts";
import { lowestStoredLevel, sha256 } from "../store/log.ts";
import type { Checked, Problem } from "./checker.ts";
import type { Filter } from "./event.ts";
import { emptyTally, merge, type Tally } from "./tally.ts";

const maxProblems = 20;

/** A checkpoint from outside the log. `name` is its file's. */
export type Kept = Note & { name: string };

export type Demands = { trust: unknown; filter: Filter; kept: Kept[] };

export type Finding = {
  verified: boolean;
  /** `whole`: every leaf up to the checkpoint. `tail`: every leaf from `from` on. `lines`: only those of a filtered export. */
  scope: "whole" | "tail" | "lines";
  from: number;
  leaves: number;
  checkpoint: { origin: string; size: number; root: string; witnesses: string[] } | null;
  /** Each opened an epoch, whatever the filter. */
  restores: Restore[];
  keptCheckpoints: string[];
  problemCount: number;
  /** The first few. */
  problems: Problem[];
  tally: Tally;
};

/** A root that the tree must have at some size, and what it means if it has another or never gets there. */
type Pin = { root: Uint8Array; differs: () => string; unreached: (size: number) => string };

/** Takes checked leaves in order, builds their tree, and holds it against checkpoints. */
export class Examination {
  readonly #finding: Finding;
  readonly #kept: Kept[];
  readonly #pins = new Map<number, Pin[]>();
  #tree: Frontier = { size: 0, roots: [] };
  #log: OpenLog | undefined;
  #next = 0;
  /** After a gap no root can match, and saying so for each would bury the cause. */
  #gap = false;

  constructor(kept: Kept[]) {
    this.#kept = kept;
    this.#finding = {
      verified: false,
      scope: "whole",
      from: 0,
      leaves: 0,
      checkpoint: null,
      restores: [],
      keptCheckpoints: kept.map(({ name }) => name),
      problemCount: 0,
      problems: [],
      tally: emptyTally(),
    };
  }

  /** `start` is the tree before the first leaf to come, or null if each brings its own proof. */
  expect(log: OpenLog, start: Frontier | null): void {
    const { origin, size, root, witnesses } = log;
    if (this.#log && (origin !== this.#log.origin || (start === null) !== (this.#finding.scope === "lines")))
      throw new ProofError("The file joins exports of different cells, or filtered and unfiltered ones.");
    const first = !this.#log;
    this.#log = log;
    if (first) this.#begin(origin, start);
    this.#finding.checkpoint = {
      origin,
      size,
      root: Buffer.from(root).toString("base64"),
      witnesses: witnesses.map(({ cell }) => cell),
    };
    this.#finding.restores = log.restores;
    if (!start) return;
    this.#pin(size, {
      root,
      differs: () => `The first ${size} leaves do not add up to the root of their signed checkpoint.`,
      unreached: (reached) => `The signed checkpoint covers ${size} leaves, and those from ${reached} on are missing.`,
    });
  }

  take({ positions, hashes, nodes, problems, tally }: Checked): void {
    for (const problem of problems) this.fail(problem);
    merge(this.#finding.tally, tally);
    this.#finding.leaves += positions.length;
    if (this.#finding.scope === "lines") {
      for (const position of positions) this.#follow(position, true);
      return;
    }
    const bytes = Buffer.from(hashes.join(""), "hex");
    for (const [at, position] of positions.entries()) {
      if (!this.#follow(position, false) || this.#gap) continue;
      const node = append(sha256, this.#tree, bytes.subarray(at * 32, at * 32 + 32))[lowestStoredLevel - 1];
      const stored = node && nodes.get(node.index);
      if (node && stored && Buffer.compare(stored, node.hash) !== 0) {
        const first = node.index * 2 ** node.level;
        this.fail({
          position: first,
          reason: `It, a leaf up to ${position}, or the stored hash over them was changed.`,
        });
      }
      this.#compare();
    }
  }

  fail(problem: Problem): void {
    if (this.#finding.problemCount++ < maxProblems) this.#finding.problems.push(problem);
  }

  /** Runs `feed`, which calls the other methods. A `ProofError` ends it as a finding. */
  async conclude(feed: () => Promise<void>): Promise<Finding> {
    try {
      await feed();
      if (!this.#log) throw new ProofError("The export has no checkpoint line.");
      for (const [size, pins] of this.#pins)
        for (const { unreached } of size > this.#next ? pins : []) this.fail({ reason: unreached(this.#next) });
      if (this.#next > this.#log.size)
        this.fail({ position: this.#log.size, reason: "No signed checkpoint covers it." });
    } catch (error) {
      if (!(error instanceof ProofError)) throw error;
      this.fail({ reason: error.message });
    }
    return { ...this.#finding, verified: this.#finding.problemCount === 0 };
  }

  #follow(position: number, maySkip: boolean): boolean {
    if (position < this.#next) {
      this.fail({ position, reason: "It is repeated, or out of order." });
      return false;
    }
    if (position > this.#next && !maySkip) {
      this.#gap = true;
      this.fail({
        position: this.#next,
        reason: position === this.#next + 1 ? "It is missing." : `It is missing, as are those up to ${position - 1}.`,
      });
    }
    this.#next = position + 1;
    return true;
  }

  #begin(origin: string, start: Frontier | null): void {
    if (start) [this.#tree, this.#next, this.#finding.from] = [start, start.size, start.size];
    this.#finding.scope = !start ? "lines" : start.size > 0 ? "tail" : "whole";
    for (const kept of this.#kept) {
      const { name, size, root } = kept;
      if (kept.origin !== origin)
        this.fail({ reason: `${name} is a checkpoint of ${kept.origin}, and this is ${origin}.` });
      else if (!start || size < start.size)
        this.fail({ reason: `${name} can be held only against an unfiltered export that starts by leaf ${size}.` });
      else {
        this.#pin(size, {
          root,
          differs: () =>
            `The log was rewritten: its first ${size} leaves are not those that ${name} covers.${this.#doubt(kept)}`,
          unreached: (reached) =>
            `The log's tail was removed: ${name} covers ${size} leaves, and there are ${reached}.${this.#doubt(kept)}`,
        });
      }
    }
  }

  /** A matching root needs no signature, and may be by a key long retired. An accusation does need one. */
  #doubt(kept: Kept): string {
    try {
      signerOf(kept, this.#log?.keys ?? []);
      const restore = this.#log?.restores.findLast(({ size }) => size < kept.size);
      return restore ? ` The log says that it was restored from a backup of ${restore.size} leaves.` : "";
    } catch {
      return ` But no trusted key of this log signed ${kept.name}.`;
    }
  }

  #pin(size: number, pin: Pin): void {
    if (size < this.#next)
      throw new ProofError(`A checkpoint of ${size} leaves follows ${this.#next} leaves: the log shrank.`);
    this.#pins.set(size, [...(this.#pins.get(size) ?? []), pin]);
    if (!this.#gap) this.#compare();
  }

  #compare(): void {
    const pins = this.#pins.get(this.#tree.size);
    if (!pins) return;
    this.#pins.delete(this.#tree.size);
    const built = rootOf(sha256, this.#tree.roots);
    for (const { root, differs } of pins) if (Buffer.compare(root, built) !== 0) this.fail({ reason: differs() });
  }
}
