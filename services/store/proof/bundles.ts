import { base64 } from "@scure/base";
import { signAs } from "../../../cells/fabric/signed.ts";
import type { Entry, Evidence, PolicyProof, VerificationBundle } from "../../../cells/proof/bundle.ts";
import type { Receipt } from "../../../cells/proof/receipt.ts";
import { inclusionPath } from "../../../cells/proof/tree.ts";
import { bundleType } from "../../../cells/proof/type-names.ts";
import { canonical } from "../../../cells/tools/arguments.ts";
import type { Log } from "../log.ts";
import type { Database, Tables } from "../tables.ts";
import { disclosureOf } from "./disclosures.ts";
import { readEvidence } from "./evidence.ts";
import type { PolicyProofs } from "./policy-proofs.ts";

/** `disclose` adds the salts, and for the session's messages of these ids, their content. */
export type BundleWish = { id: string; chain?: number | undefined; disclose?: { readable: string[] } | undefined };

/** `tooLong`: the session has more receipts than the wish allows. */
export type Found = { bundle: VerificationBundle; principal: string | null; tooLong?: true };

export type StoredLeaf = Pick<Tables["leaves"], "id" | "position" | "statement" | "principal" | "salts"> & {
  turn: Partial<Receipt["predicate"]>;
};

/** The checkpoint with the most cosignatures that covers a position, or else the latest. */
export async function evidenceFor(db: Database, position: number): Promise<Evidence & { size: number }> {
  const head = await db.selectFrom("log_head").select(["size", "checkpoint"]).executeTakeFirstOrThrow();
  const cosigned = (await readEvidence(db, "cosigned")).filter(
    ({ version, value }) => position < version && version <= head.size && value.witnesses.length > 0,
  );
  const best = cosigned.sort((one, other) => one.value.witnesses.length - other.value.witnesses.length).at(-1);
  const all = async (kind: "certificate" | "successor"): Promise<Evidence["successors"]> =>
    (await readEvidence(db, kind)).map(({ value }) => value);
  return {
    ...(best ? { ...best.value, size: best.version } : { ...head, witnesses: [] }),
    certificates: await all("certificate"),
    successors: await all("successor"),
  };
}

/** Nodes never change, so the reads need no transaction. */
export async function findBundle(
  db: Database,
  log: Log,
  policies: PolicyProofs,
  { id, chain = 1, disclose }: BundleWish,
): Promise<Found | undefined> {
  const leaves: StoredLeaf[] = [];
  let next: string | null | undefined = id;
  while (next && leaves.length < chain) {
    const leaf = await leafOf(db, next);
    if (!leaf) break;
    leaves.unshift(leaf);
    next = leaf.turn.session?.previousId;
  }
  const last = leaves.at(-1);
  if (!last) return undefined;
  const members = await Promise.all((last.turn.council?.members ?? []).map((member) => leafOf(db, member)));
  leaves.unshift(...members.filter((leaf) => leaf !== undefined));
  const { size, ...evidence } = await evidenceFor(db, Math.max(...leaves.map(({ position }) => position)));
  const entries: Entry[] = [];
  for (const leaf of leaves) {
    const disclosure = disclose && (await disclosureOf(db, leaf, disclose.readable));
    entries.push({
      statement: leaf.statement,
      index: leaf.position,
      proof: await log.hashesOf(db, inclusionPath(leaf.position, size)),
      disclosure,
    });
  }
  const rest = {
    type: bundleType,
    ...(entries.pop() as Entry),
    ...evidence,
    earlier: entries,
    policies: await policiesOf(db, policies, leaves),
  } as const;
  const seal = base64.encode(signAs("bundle", Buffer.from(canonical(rest)), log.sign).signature);
  return {
    bundle: JSON.parse(JSON.stringify({ ...rest, seal })),
    principal: last.principal,
    ...(chain > 1 && next && (await leafOf(db, next)) ? { tooLong: true } : {}),
  };
}

async function leafOf(db: Database, id: string): Promise<StoredLeaf | undefined> {
  const leaf = await db
    .selectFrom("leaves")
    .select(["id", "position", "statement", "principal", "salts"])
    .where("id", "=", id)
    .executeTakeFirst();
  return leaf && { ...leaf, turn: JSON.parse(leaf.statement).predicate };
}

/** Of each policy that applied, only this workspace's parts. */
async function policiesOf(db: Database, policies: PolicyProofs, leaves: StoredLeaf[]): Promise<PolicyProof[]> {
  const wanted = new Map<string, Set<string>>();
  for (const { policyRoot, earlierPolicies = [], workspace, decisions = [] } of leaves.map(({ turn }) => turn)) {
    for (const root of policyRoot ? [...earlierPolicies.map((each) => each.root), policyRoot] : []) {
      const parts = (wanted.get(root) ?? new Set()).add(`workspace ${workspace}`);
      wanted.set(root, decisions.some(({ kind }) => kind === "gate") ? parts.add(`tools ${workspace}`) : parts);
    }
  }
  const proofs: PolicyProof[] = [];
  for (const [root, parts] of wanted)
    proofs.push(...[await policies.prove(db, root, parts)].filter((proof) => proof !== undefined));
  return proofs;
}
