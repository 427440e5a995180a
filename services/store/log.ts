import { createPublicKey, hash, type KeyObject, sign } from "node:crypto";
import { sql } from "kysely";
import { envelopeOf, signAs } from "../../cells/fabric/signed.ts";
import { formatNoteKey, type NoteSigner, noteKey, originOf, signCheckpoint } from "../../cells/proof/checkpoint.ts";
import type { Action } from "../../cells/proof/receipt.ts";
import type { Succession } from "../../cells/proof/succession.ts";
import { append, type Frontier, leafHash, type NodeId, rootOf } from "../../cells/proof/tree.ts";
import { actionType, statementType } from "../../cells/proof/type-names.ts";
import { inChunks } from "./chunks.ts";
import { newId } from "./ids.ts";
import { keepEvidence, readEvidence } from "./proof/evidence.ts";
import type { Database, Tables } from "./tables.ts";

/** Lower nodes are computed from their leaves when a proof needs them, which saves seven rows of eight. */
export const lowestStoredLevel = 4;

export const sha256 = (bytes: Uint8Array): Buffer => hash("sha256", bytes, "buffer");

export type Leaf = Omit<Tables["leaves"], "position" | "hash">;

/** `name` is what was changed, and `by` the id of the operator's key. The digest is by default that of the name. */
export type LoggedAction = Pick<Action["predicate"], "action" | "by"> & { name: string; sha256?: string };

/** `until` is how far the old key has signed, if beyond this log. `restore` is the subject of an epoch's first leaf. */
export type Retirement = { until?: number; restore?: Omit<LoggedAction, "action"> };

type Signer = NoteSigner & { text: string };

type Head = Pick<Tables["log_head"], "size" | "frontier" | "erasures">;

/** The cell's signed, append-only log. */
export class Log {
  readonly #cell: string;
  readonly #keysOnDisk: () => KeyObject[];
  #signer: Signer;

  /** `keysOnDisk` is where it looks for the new key, once another process has rotated it. */
  constructor(cell: string, key: KeyObject, keysOnDisk: () => KeyObject[] = () => []) {
    this.#cell = cell;
    this.#keysOnDisk = keysOnDisk;
    this.#signer = this.#signerOf(key);
  }

  get verifierKey(): string {
    return this.#signer.text;
  }

  /** Starts the log, or checks that the one there belongs to this cell and key. */
  async claim(db: Database): Promise<void> {
    const empty = { verifier_key: this.verifierKey, erasures: 0, ...this.#headOf({ size: 0, roots: [] }) };
    const read = db.selectFrom("log_head").select("verifier_key");
    if (!(await read.executeTakeFirst())) {
      await db
        .insertInto("log_head")
        .values(empty)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
    await this.follow(db);
  }

  /** Takes up the key that the log names now, and returns it. */
  async follow(db: Database): Promise<string> {
    this.#adopt((await db.selectFrom("log_head").select("verifier_key").executeTakeFirstOrThrow()).verifier_key);
    return this.verifierKey;
  }

  /** One commit holds the old key's word for the new one, the leaf, and the new key's first checkpoint. */
  rotate(db: Database, key: KeyObject, { until, restore }: Retirement = {}): Promise<Succession> {
    const next = this.#signerOf(key);
    return db.transaction().execute(async (transaction) => {
      const { signer, ...head } = await this.#hold(transaction);
      if (signer.text === next.text) throw new Error("The log has this key already.");
      const restored = restore && { restored: { size: head.size, atMs: Date.now() } };
      const succession = { from: signer.text, to: next.text, size: until ?? head.size, ...restored };
      await keepSuccession(transaction, succession, signer);
      const action: LoggedAction = restore
        ? { action: "log.restore", ...restore }
        : { action: "log.rotate", name: next.text };
      await this.#append(transaction, head, [this.actionLeaf(action)], next);
      return succession;
    });
  }

  /** Names a key that is about to be rotated in its turn, and has it sign nothing. */
  handOver(db: Database, key: KeyObject, until: number): Promise<void> {
    return keepSuccession(db, { from: this.verifierKey, to: this.#signerOf(key).text, size: until }, this.#signer);
  }

  /** Runs `change` in one transaction that also appends the leaves it returns, under one signed checkpoint. */
  commit(db: Database, change: (transaction: Database, head: Head) => Promise<Leaf[]>): Promise<void> {
    const run = async (transaction: Database): Promise<void> => {
      const { signer, ...head } = await this.#hold(transaction);
      const leaves = await change(transaction, head);
      if (leaves.length > 0) await this.#append(transaction, head, leaves, signer);
    };
    return db.isTransaction ? run(db) : db.transaction().execute(run);
  }

  actionLeaf({ action, name, sha256 = hash("sha256", name), by }: LoggedAction): Leaf {
    const predicate = { id: `${this.#cell}.${newId()}`, cell: this.#cell, atMs: Date.now(), action, by };
    const subject = [{ name, digest: { sha256 } }];
    const statement = JSON.stringify({
      _type: statementType,
      subject,
      predicateType: actionType,
      predicate,
    } satisfies Action);
    return {
      id: predicate.id,
      at_ms: predicate.atMs,
      kind: action,
      principal: null,
      model: null,
      statement,
      salts: null,
    };
  }

  /** Nodes never change, so the reads need no transaction. */
  async hashesOf(db: Database, path: NodeId[][]): Promise<string[]> {
    const hashOf = await readNodes(db, path.flat());
    return path.map((nodes) => Buffer.from(rootOf(sha256, nodes.map(hashOf))).toString("base64"));
  }

  readonly sign = (message: Uint8Array): Uint8Array => this.#signer.sign(message);

  async #hold(transaction: Database): Promise<Head & { signer: Signer }> {
    const { verifier_key, ...head } = await transaction
      .updateTable("log_head")
      .set((row) => ({ size: row.ref("size") }))
      .returning(["verifier_key", "size", "frontier", "erasures"])
      .executeTakeFirstOrThrow();
    return { ...head, signer: this.#adopt(verifier_key) };
  }

  #adopt(named: string): Signer {
    if (named === this.verifierKey) return this.#signer;
    const [origin] = named.split("+");
    if (origin !== originOf(this.#cell)) throw new Error(`it holds the log ${origin}, and cell.id is ${this.#cell}`);
    const found = this.#keysOnDisk()
      .map((key) => this.#signerOf(key))
      .find(({ text }) => text === named);
    if (!found) throw new Error("its log was signed with another key");
    this.#signer = found;
    return found;
  }

  #signerOf(key: KeyObject): Signer {
    const publicKey = Buffer.from(createPublicKey(key).export({ format: "jwk" }).x as string, "base64url");
    const note = noteKey(originOf(this.#cell), publicKey);
    return { ...note, text: formatNoteKey(note), sign: (message): Uint8Array => sign(null, message, key) };
  }

  async #append(db: Database, head: Head, leaves: Leaf[], signer: Signer): Promise<void> {
    const frontier: Frontier = { size: head.size, roots: [] };
    for (let at = 0; at < head.frontier.length; at += 32) frontier.roots.push(head.frontier.subarray(at, at + 32));
    const nodes: Tables["tree_nodes"][] = [];
    const rows = leaves.map((leaf) => {
      const row = { ...leaf, position: frontier.size, hash: leafHash(sha256, Buffer.from(leaf.statement)) as Buffer };
      for (const { level, index, hash } of append(sha256, frontier, row.hash)) {
        if (level >= lowestStoredLevel) nodes.push({ level, position: index, hash: hash as Buffer });
      }
      return row;
    });
    await inChunks(rows, (chunk) => db.insertInto("leaves").values(chunk).execute());
    await inChunks(nodes, (chunk) => db.insertInto("tree_nodes").values(chunk).execute());
    await db.updateTable("log_head").set(this.#headOf(frontier, signer)).execute();
  }

  #headOf({ size, roots }: Frontier, signer = this.#signer): Omit<Tables["log_head"], "verifier_key" | "erasures"> {
    const checkpoint = signCheckpoint({ origin: signer.name, size, root: rootOf(sha256, roots) }, signer);
    return { size, frontier: Buffer.concat(roots), checkpoint };
  }
}

async function keepSuccession(db: Database, succession: Succession, signer: Signer): Promise<void> {
  const value = envelopeOf("succession", signAs("succession", succession, signer.sign));
  // Not the log's size, which a restore sets back.
  const version = ((await readEvidence(db, "successor")).at(-1)?.version ?? 0) + 1;
  await keepEvidence(db, { kind: "successor", name: succession.from, version, value });
  await db.updateTable("log_head").set({ verifier_key: succession.to }).execute();
}

/** Reads what these nodes need in two queries, however many they are. */
async function readNodes(db: Database, nodes: NodeId[]): Promise<(node: NodeId) => Uint8Array> {
  const leavesOf = ({ level, index }: NodeId): number[] =>
    Array.from({ length: 2 ** level }, (_, at) => index * 2 ** level + at);
  const stored = nodes.filter(({ level }) => level >= lowestStoredLevel);
  const low = nodes.flatMap((node) => (node.level < lowestStoredLevel ? leavesOf(node) : []));
  const known = new Map<string, Uint8Array>();
  if (stored.length > 0) {
    const wanted = sql.join(
      stored.map(({ level, index }) => sql`(level = ${level} and position = ${index})`),
      sql` or `,
    );
    for (const { level, position, hash } of await db
      .selectFrom("tree_nodes")
      .selectAll()
      .where(sql<boolean>`${wanted}`)
      .execute())
      known.set(`${level} ${position}`, hash);
  }
  if (low.length > 0) {
    for (const { position, hash } of await db
      .selectFrom("leaves")
      .select(["position", "hash"])
      .where("position", "in", low)
      .execute())
      known.set(`0 ${position}`, hash);
  }
  const hashAt = (level: number, index: number): Uint8Array => {
    const found = known.get(`${level} ${index}`);
    if (!found) throw new Error(`the log lacks the hash at level ${level}, position ${index}`);
    return found;
  };
  return (node) => {
    if (node.level >= lowestStoredLevel) return hashAt(node.level, node.index);
    const subtree: Frontier = { size: 0, roots: [] };
    for (const position of leavesOf(node)) append(sha256, subtree, hashAt(0, position));
    return rootOf(sha256, subtree.roots);
  };
}
