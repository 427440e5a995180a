import { hash } from "node:crypto";
import type { Evidence, PolicyProof } from "../../cells/proof/bundle.ts";
import { type OpenLog, openLog } from "../../cells/proof/open-log.ts";
import { type OpenPolicy, openPolicy } from "../../cells/proof/policy-proof.ts";
import { decodeBase64, ProofError, read, readJson } from "../../cells/proof/proof-error.ts";
import { checkStatement, type Statement } from "../../cells/proof/statement.ts";
import { rootFromProof } from "../../cells/proof/tree.ts";
import { type LeafListing, type LeafSpan, readLeaves } from "../store/leaves.ts";
import { lowestStoredLevel, sha256 } from "../store/log.ts";
import type { PostgresPlace } from "../store/postgres-place.ts";
import type { Database, Dialect } from "../store/tables.ts";
import { checkFields, checkModel, columnsOf, eventLineSchema, eventOf, type Filter, passes } from "./event.ts";
import { readStatementQuickly } from "./statement-reader.ts";
import { countIn, emptyTally, type Tally } from "./tally.ts";

/** `position` is a leaf's, and `line` an export's. Neither is there for a fault of the log as a whole. */
export type Problem = { position?: number; line?: number; reason: string };

/** What became of a batch. `hashes` are its leaves', in hex, and `nodes` the lowest stored ones above them, by index. */
export type Checked = {
  positions: number[];
  hashes: string[];
  nodes: Map<number, Uint8Array>;
  problems: Problem[];
  tally: Tally;
};

export type StorePlace = { file: string } | { postgres: PostgresPlace };

export type CheckerSetup = { trust: unknown; filter: Filter; store?: StorePlace };

export type Line = { number: number; text: string };

/** The same as `leafHash`, without a copy of the leaf. */
const hexLeafHash = (statement: string): string => hash("sha256", `\0${statement}`);

/** Checks all that needs no other leaf, so that batches can go to several threads. */
export class Checker {
  readonly #setup: CheckerSetup;
  readonly #policies = new Map<string, OpenPolicy>();
  #log!: OpenLog;
  #db: Promise<Database> | undefined;

  constructor(setup: CheckerSetup) {
    this.#setup = setup;
  }

  useCheckpoint(evidence: Evidence): void {
    this.#log = openLog(evidence, this.#setup.trust);
  }

  /** Returns why not. */
  usePolicy(policy: PolicyProof): string | undefined {
    try {
      this.#policies.set(policy.root, openPolicy(sha256, policy, this.#log));
      return undefined;
    } catch (error) {
      return (error as Error).message;
    }
  }

  async checkStored(span: LeafSpan): Promise<Checked> {
    const place = this.#setup.store as StorePlace;
    const dialect: Dialect = "file" in place ? "sqlite" : "postgres";
    this.#db ??= connect(place);
    const [db, checked, width] = [await this.#db, nothingChecked(), 2 ** lowestStoredLevel];
    for (const leaf of await readLeaves(db, dialect, span)) {
      const leafHash = hexLeafHash(leaf.statement);
      checked.positions.push(leaf.position);
      checked.hashes.push(leafHash);
      try {
        if (leafHash !== leaf.hash) throw new ProofError("Its statement was changed after it was logged.");
        this.#check(leaf, checked, (statement) => checkFields(leaf, columnsOf(statement)));
      } catch (error) {
        checked.problems.push({ position: leaf.position, reason: (error as Error).message });
      }
    }
    const nodes = await db
      .selectFrom("tree_nodes")
      .select(["position", "hash"])
      .where("level", "=", lowestStoredLevel)
      .where("position", ">=", Math.floor((span.after + 1) / width))
      .where("position", "<", Math.ceil(span.before / width))
      .execute();
    for (const node of nodes) checked.nodes.set(node.position, Uint8Array.from(node.hash));
    return checked;
  }

  /** With `proven`, each line brings its own inclusion proof. */
  checkLines(lines: Line[], proven: boolean): Checked {
    const checked = nothingChecked();
    for (const { number, text } of lines) {
      let position: number | undefined;
      try {
        const line = read(eventLineSchema, readJson(text, "line"), "line");
        const leafHash = hexLeafHash(line.statement);
        position = line.position;
        checked.positions.push(position);
        checked.hashes.push(leafHash);
        if (proven) this.#checkProof(position, leafHash, line.proof ?? []);
        this.#check(line, checked, (statement) => checkFields(line, eventOf(statement, line)));
      } catch (error) {
        checked.problems.push({
          ...(position !== undefined && { position }),
          line: number,
          reason: (error as Error).message,
        });
      }
    }
    return checked;
  }

  #checkProof(index: number, leafHash: string, proof: string[]): void {
    const path = proof.map((step) => decodeBase64(step, "a hash in the proof", 32));
    const root = rootFromProof(sha256, { index, hash: Buffer.from(leafHash, "hex") }, this.#log.size, path);
    if (!root || Buffer.compare(root, this.#log.root) !== 0)
      throw new ProofError("It is not in the signed log: its statement, position or proof was changed.");
  }

  #check(
    leaf: Pick<LeafListing, "position" | "statement" | "user" | "model">,
    { tally }: Checked,
    checkListing: (statement: Statement) => void,
  ): void {
    const statement = checkStatement(leaf.statement, this.#log, this.#policies, readStatementQuickly);
    checkListing(statement);
    checkModel(statement, leaf.model);
    if (passes(this.#setup.filter, columnsOf(statement), leaf)) countIn(tally, statement, leaf.position, leaf.user);
  }
}

function nothingChecked(): Checked {
  return { positions: [], hashes: [], nodes: new Map(), problems: [], tally: emptyTally() };
}

async function connect(place: StorePlace): Promise<Database> {
  if ("file" in place) return (await import("../store/sqlite.ts")).openSqlite(place.file);
  return (await import("../store/postgres.ts")).openPostgres(place.postgres);
}
