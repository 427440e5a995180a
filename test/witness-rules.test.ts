import { createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Member } from "../cells/fabric/member.ts";
import { envelopeOf, signAs } from "../cells/fabric/signed.ts";
import { breachOf } from "../cells/proof/consistency.ts";
import { checkCosignature, cosign } from "../cells/proof/cosignature.ts";
import { signerOf as noteSignerOf, parseNoteKey, readNote } from "../cells/proof/note.ts";
import { type Offer, stateOf } from "../cells/proof/observe.ts";
import { inclusionPath } from "../cells/proof/tree.ts";
import { Authority } from "../services/fabric/authority.ts";
import { rawKeyOf, signerOf } from "../services/fabric/ed25519.ts";
import { Log } from "../services/store/log.ts";
import { openPostgres } from "../services/store/postgres.ts";
import { sqlStore } from "../services/store/sql-store.ts";
import { openSqlite } from "../services/store/sqlite.ts";
import type { Database } from "../services/store/tables.ts";
import { Auditor } from "../services/witness/auditor.ts";
import type { Calls } from "../services/witness/calls.ts";
import { Ring } from "../services/witness/ring.ts";
import { resetAlarm, Witness } from "../services/witness/witness.ts";
import { type Server, startPostgres } from "./support/servers.ts";

const newKey = () => generateKeyPairSync("ed25519").privateKey;
const root = newKey();
const opened: Database[] = [];
let folder: string;
let postgres: Server;

beforeAll(async () => {
  [folder, postgres] = await Promise.all([mkdtemp(join(tmpdir(), "cloister-")), startPostgres()]);
});

afterAll(async () => {
  for (const db of opened) await db.destroy();
  await postgres?.stop();
  await rm(folder, { recursive: true, force: true });
});

async function logOf(cell: string, key: KeyObject, dialect: "sqlite" | "postgres" = "sqlite") {
  const db = await (dialect === "sqlite"
    ? openSqlite(join(folder, `${opened.length}.db`))
    : openPostgres({ url: `postgres://cloister@127.0.0.1:${postgres.port}/postgres`, variable: "URL" }));
  opened.push(db);
  const log = new Log(cell, key);
  await log.claim(db);
  const store = sqlStore(db, log, dialect);
  const append = async (...texts: string[]) => {
    const leaves = texts.map((statement) => ({ ...log.actionLeaf({ action: "cell.drain", name: "" }), statement }));
    await log.commit(db, async () => leaves);
    return store.latestCheckpoint();
  };
  return { db, log, store, append };
}

function authorityOf(cell: string, logKey: string, by = root) {
  const key = newKey();
  const keys = { signingKey: rawKeyOf(key), sealKey: rawKeyOf(key), logKey };
  const times = { issuedAtMs: 0, expiresAtMs: 2 ** 50 };
  const certificate = { cell, region: null, clearance: null, serial: "0".repeat(24), ...keys, ...times };
  const signed = signAs("certificate", certificate, signerOf(by));
  return new Authority(
    { root: rawKeyOf(root), certificate, signed, sign: signerOf(key), sealSecret: new Uint8Array() },
    Date.now,
  );
}

describe.each(["sqlite", "postgres"] as const)("a witness on %s", (dialect) => {
  const key = newKey();
  let own: Awaited<ReturnType<typeof logOf>>;
  let witness: Witness;
  const alarms: string[] = [];

  beforeAll(async () => {
    own = await logOf("witness", newKey(), dialect);
    const authority = authorityOf("witness", own.log.verifierKey);
    witness = new Witness({ store: own.store, authority, alarmed: (cell) => alarms.push(cell) });
  });

  /** An offer by a log that has exactly these leaves. */
  async function offerOf(cell: string, leaves: string, from = 0, signer = key): Promise<Offer> {
    const { store, append } = await logOf(cell, signer);
    const certificate = envelopeOf("certificate", authorityOf(cell, new Log(cell, key).verifierKey).identity.signed);
    const checkpoint = await append(...leaves);
    return { certificate, successors: [], checkpoint, from, proof: await store.consistencyProof(from, leaves.length) };
  }

  const see = async (...wish: Parameters<typeof offerOf>) => witness.observe(wish[0], await offerOf(...wish));

  it("takes a late checkpoint, or a proof from another size, for no breach", async () => {
    expect(await see("late", "abcde")).toMatchObject({ kind: "cosigned" });
    expect(await see("late", "abc", 3)).toEqual({ kind: "stale", size: 5 });
    expect(await see("late", "abcdefg", 3)).toEqual({ kind: "stale", size: 5 });
    expect(await see("late", "abcdefg", 5)).toMatchObject({ kind: "cosigned" });
    expect(await own.store.listLeaves({ limit: 1 })).toEqual([]);
  });

  it("cosigns one of two histories that race, and logs one alarm", async () => {
    await see("race", "abc");
    const offers = [await offerOf("race", "abcd", 3), await offerOf("race", "abcX", 3)];
    const outcomes = await Promise.all([...offers, ...offers].map((offer) => witness.observe("race", offer)));
    const cosigned = outcomes.flatMap(({ kind }, at) => (kind === "cosigned" ? [at % 2] : []));
    expect(new Set(cosigned).size).toBe(1);
    expect(stateOf(await witness.held("race"))).toBe("forked");
    expect(alarms).toEqual(["race"]);
    expect(await own.store.listLeaves({ limit: 9 })).toHaveLength(1);
  });

  it("cosigns nothing of a rewritten log until a reset, and keeps the evidence after it", async () => {
    await see("rewrite", "abc");
    expect(await see("rewrite", "aXcde", 3)).toEqual({ kind: "alarmed" });
    expect(await see("rewrite", "abcde", 3)).toEqual({ kind: "alarmed" });
    const alarm = await resetAlarm(own.store, "rewrite");
    expect(alarm?.breach).toBe("rewritten");
    expect(await resetAlarm(own.store, "rewrite")).toBeUndefined();
    expect(await see("rewrite", "aXcde")).toMatchObject({ kind: "cosigned" });
    expect((await witness.held("rewrite")).resetAlarms).toEqual([alarm]);
  });

  it("follows a rotation, and takes no word but the log's", async () => {
    const next = newKey();
    const [from, to] = [new Log("turn", key).verifierKey, new Log("turn", next).verifierKey];
    const successors = [envelopeOf("succession", signAs("succession", { from, to, size: 3 }, signerOf(key)))];
    await see("turn", "abc");
    await expect(see("turn", "Xbc", 3, next)).rejects.toThrow("not signed by a trusted key");
    const offer = await offerOf("turn", "abcd", 3);
    await expect(witness.observe("late", offer)).rejects.toThrow("another cell");
    const certificate = envelopeOf("certificate", authorityOf("turn", from, newKey()).identity.signed);
    await expect(witness.observe("turn", { ...offer, certificate })).rejects.toThrow("not in force");
    await expect(witness.observe("turn", { ...offer, successors })).rejects.toThrow("retired");
    for (const leaves of ["abc", "abcd"]) {
      const rotated = { ...(await offerOf("turn", leaves, 3, next)), successors };
      expect(await witness.observe("turn", rotated)).toMatchObject({ kind: "cosigned" });
    }
  });

  it("notices a log that grows and gives no proof, or that hides its truncation", async () => {
    await see("shy", "abc");
    let answer = { ...(await offerOf("shy", "abcde", 3)), proof: [] as string[] };
    const told: unknown[] = [];
    const calls = { ask: async () => answer } as Pick<Calls, "ask">;
    const auditor = new Auditor({ witness, calls, withholding: (_, reason) => told.push(reason) });
    const audit = () => auditor.audit("shy").then(async () => stateOf(await witness.held("shy")));
    expect([await audit(), await audit(), await audit()]).toEqual(["consistent", "consistent", "withholding"]);
    answer = await offerOf("shy", "abcde", 3);
    expect(await audit()).toBe("consistent");
    expect(told).toEqual([expect.stringContaining("no consistency proof"), undefined]);
    answer = await offerOf("shy", "ab");
    expect(await audit()).toBe("truncated");
  });
});

it("gives each cell three witnesses, which expect it and two others", () => {
  const cells = Array.from({ length: 50 }, (_, at) => `cell-${at}`);
  const members = [...cells, ...cells].map((cell) => ({ cell, url: "http://cell" }) as Member);
  const rings = new Map(cells.map((cell) => [cell, new Ring(cell, { shape: 0, all: () => members })]));
  for (const [cell, ring] of rings) {
    expect(new Set([cell, ...ring.witnesses()]).size).toBe(4);
    expect(ring.witnessed()).toHaveLength(3);
    for (const witness of ring.witnesses()) expect(rings.get(witness)!.witnessed()).toContain(cell);
  }
});

it("writes the same checkpoints, proofs and cosignature as Go's implementations, and accepts theirs", async () => {
  const vectors = JSON.parse(await readFile(new URL("vectors/go-tlog.json", import.meta.url), "utf8"));
  const seeded = (byte: number) => {
    const key = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), Buffer.alloc(32, byte)]);
    return createPrivateKey({ key, format: "der", type: "pkcs8" });
  };
  const { db, log, store, append } = await logOf("eu-1", seeded(1));
  const note = readNote(vectors.cosigned);
  const checkpoints = [];
  for (let at = 0; at < note.size; at++) checkpoints.push(await append(`leaf ${at}`));
  expect(checkpoints.at(-1)).toBe(vectors.checkpoint);
  expect(noteSignerOf(note, [parseNoteKey(vectors.logKey)]).name).toBe("cloister/eu-1");
  expect(log.verifierKey).toBe(vectors.logKey);
  expect(await log.hashesOf(db, inclusionPath(vectors.inclusion.index, note.size))).toEqual(vectors.inclusion.proof);
  for (const { checkpoint, proof } of vectors.consistency) {
    const earlier = readNote(checkpoint);
    expect(checkpoints[earlier.size - 1]).toBe(checkpoint);
    expect(await store.consistencyProof(earlier.size, note.size)).toEqual(proof);
    expect(breachOf(earlier, note, proof)).toBeUndefined();
  }
  const witness = { cell: "eu-2", publicKey: Buffer.from(rawKeyOf(seeded(2)), "base64url") };
  const atMs = checkCosignature(note.body, note.lines[1]!, witness);
  expect(vectors.checkpoint + cosign(note.body, witness, signerOf(seeded(2)), atMs)).toBe(vectors.cosigned);
});
