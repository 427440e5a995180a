import { advance, emptyHead, type KeptHead } from "../../cells/device/heads.ts";
import { type OpenJournal, openJournal } from "../../cells/device/verify.ts";
import { ProofError } from "../../cells/proof/proof-error.ts";
import type { Authority } from "../fabric/authority.ts";
import type { LoggedAction } from "../store/log.ts";
import type { Store } from "../store/store.ts";

export async function headOf(store: Store, device: string): Promise<KeptHead> {
  return (await store.readEvidence("device", device))[0]?.value ?? emptyHead(device);
}

/** Throws a `ProofError` unless it is by a device whose certificate is in force. */
export function openDeviceJournal(authority: Authority, untrusted: unknown): OpenJournal {
  const journal = openJournal(untrusted, { root: authority.identity.root, revoked: [...authority.revoked] });
  if (!journal.certificate?.device) throw new ProofError("This is not a device's journal.");
  if (authority.objectionTo(journal.certificate)) throw new ProofError("The device's certificate has expired.");
  return journal;
}

/** Keeps the head, and nothing of the steps. */
export function takeIn(store: Store, journal: OpenJournal, carried: boolean): Promise<KeptHead> {
  return change(store, journal.head.cell, (held) => advance(held, journal, carried, Date.now()));
}

/** The device's next journal is taken as its first. */
export function resetHead(store: Store, device: string): Promise<KeptHead> {
  return change(store, device, () => emptyHead(device));
}

/** An alarm and its reset are logged in the commit that makes them. */
async function change(store: Store, name: string, next: (held: KeptHead) => KeptHead): Promise<KeptHead> {
  for (;;) {
    const [row] = await store.readEvidence("device", name);
    const held = row?.value ?? emptyHead(name);
    const value = next(held);
    if (value === held) return held;
    const action = value.alarm ? "witness.alarm" : held.alarm && "witness.reset";
    const logged: LoggedAction | undefined = action && { action, name: `device/${name}`, sha256: held.hash };
    if (await store.swapEvidence({ kind: "device", name, version: (row?.version ?? 0) + 1, value }, logged))
      return value;
  }
}
