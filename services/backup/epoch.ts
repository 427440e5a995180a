// A restored log goes on under a new key, so that no key signs two trees of one size.
import { createPrivateKey } from "node:crypto";
import { originOf } from "../../cells/proof/checkpoint.ts";
import { keysOf, openEnded, successionsIn } from "../../cells/proof/succession.ts";
import { UsageError } from "../config/usage-error.ts";
import { successorOf } from "../keys/log-key-files.ts";
import { Log } from "../store/log.ts";
import { type EvidenceRow, keepEvidence, readEvidence } from "../store/proof/evidence.ts";
import type { Draft } from "./draft.ts";
import { areKin, type Keyring } from "./keyring.ts";
import type { Readable } from "./replaced.ts";

/** How the keys lead from the backup's to the new epoch's. */
export type Descent = {
  /** Successions that the replaced store made after the backup. */
  successors: EvidenceRow<"successor">[];
  /** The key that the last of those names, or else the backup's, and how far it has signed. */
  signer: { key: string; pem: string; until: number };
  /** A later key that is in the folder, where the successions that led to it are lost. */
  orphan: string | undefined;
  /** The store or the keys that are here belong to a log that merely has the same name. */
  isOtherLog: boolean;
};

/** `held` is the verifier key of the folder's `log.pem`. */
export async function descentOf(
  { db, header }: Draft,
  replaced: Readable | undefined,
  keyring: Keyring,
  held: string | undefined,
): Promise<Descent> {
  const head = replaced?.snapshot.head;
  const [headPem, pem, heldPem] = [head?.verifier_key, header.logKey, held].map((key) => keyring.get(key ?? ""));
  if (replaced && head && headPem && goesOnFrom(replaced, header.logKey, header.leaves)) {
    const signer = { key: head.verifier_key, pem: headPem, until: head.size };
    return { successors: replaced.later.successors, signer, orphan: undefined, isOtherLog: false };
  }
  if (!pem) {
    throw new UsageError(
      `The backup's log was signed by ${header.logKey}. That key is not in the backup or the keys folder, and no store here leads on from it. Put its log.pem in the folder.`,
    );
  }
  const successors = (await readEvidence(db, "successor")).map(({ value }) => value);
  const leadsToBackup = (key: string): boolean =>
    key === header.logKey || keysOf(originOf(header.cell), new Set([key]), successors).at(-1)?.text === header.logKey;
  const isKin = (key: string): boolean =>
    leadsToBackup(key) || (keyring.has(key) && areKin(keyring.get(key) as string, pem));
  return {
    successors: [],
    signer: { key: header.logKey, pem, until: openEnded },
    orphan: held && isKin(held) && !leadsToBackup(held) ? heldPem : undefined,
    isOtherLog: [head?.verifier_key, held].some((key) => key !== undefined && !isKin(key)),
  };
}

/** Only then does that store show how far each key has signed. */
function goesOnFrom({ snapshot, later }: Readable, key: string, leaves: number): boolean {
  if (snapshot.head.verifier_key === key) return later.extendsBackup;
  return successionsIn(later.successors.map(({ value }) => value)).some(
    ({ from, size }) => from === key && size >= leaves,
  );
}

/** `log` signs with the new key, whose text is `pem`. `receipt` is the id of the `log.restore` leaf. */
export type Epoch = { number: number; log: Log; pem: string; receipt: string };

export async function openEpoch(
  { db, header, sha256 }: Draft,
  { successors, signer, orphan }: Descent,
): Promise<Epoch> {
  const logOf = (pem: string): Log => new Log(header.cell, createPrivateKey(pem));
  for (const row of successors) await keepEvidence(db, row);
  await db.updateTable("log_head").set({ verifier_key: signer.key }).execute();
  const earlier = successionsIn((await readEvidence(db, "successor")).map(({ value }) => value));
  const number = 2 + earlier.filter(({ restored }) => restored).length;
  const [pem, { until }] = [successorOf(signer.pem), signer];
  if (orphan) await logOf(signer.pem).handOver(db, createPrivateKey(orphan), until);
  const restore = { name: `epoch/${number}`, sha256 };
  await logOf(orphan ?? signer.pem).rotate(db, createPrivateKey(pem), { until, restore });
  const first = db.selectFrom("leaves").select("id").where("position", "=", header.leaves);
  return { number, log: logOf(pem), pem, receipt: (await first.executeTakeFirstOrThrow()).id };
}
