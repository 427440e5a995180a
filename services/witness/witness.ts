import { hash } from "node:crypto";
import { base64urlnopad } from "@scure/base";
import { z } from "zod";
import { type Certificate, certificateSchema } from "../../cells/fabric/certificate.ts";
import { type Envelope, envelopeOf } from "../../cells/fabric/signed.ts";
import { envelopeText } from "../../cells/proof/bundle.ts";
import { originOf } from "../../cells/proof/checkpoint.ts";
import { cosign } from "../../cells/proof/cosignature.ts";
import { openEnvelope } from "../../cells/proof/envelopes.ts";
import { readNote } from "../../cells/proof/note.ts";
import { type Alarm, declaredRestore, findingOf, type Offer, type Witnessed } from "../../cells/proof/observe.ts";
import { ProofError } from "../../cells/proof/proof-error.ts";
import type { Authority } from "../fabric/authority.ts";
import type { LoggedAction } from "../store/log.ts";
import type { ProofStore } from "../store/proof/proof-store.ts";

export const outcomeSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("cosigned"), line: z.string().max(512), certificate: envelopeText }),
  /** The witness holds a checkpoint of this size, and wants the proof from there. */
  z.object({ kind: z.literal("stale"), size: z.int().nonnegative() }),
  z.object({ kind: z.literal("alarmed") }),
]);

export type Outcome = z.output<typeof outcomeSchema>;

type Memory = Pick<ProofStore, "readEvidence" | "swapEvidence">;

export type WitnessParts = { store: Memory; authority: Authority; alarmed(cell: string, alarm: Alarm): void };

const keptResetAlarms = 10;

/** Compares other cells' checkpoints with those it has kept. It knows nothing of how they travel. */
export class Witness {
  readonly #parts: WitnessParts;

  constructor(parts: WitnessParts) {
    this.#parts = parts;
  }

  /** Cosigns only once the checkpoint is durable. Throws a `ProofError` if the offer is not that cell's word. */
  async observe(cell: string, offer: Offer): Promise<Outcome> {
    const { store, authority, alarmed } = this.#parts;
    const certificate = inForce(authority, offer.certificate);
    if (certificate?.cell !== cell) throw new ProofError("The certificate is of another cell, or is not in force.");
    const { before, after } = await change(store, cell, (held) => {
      const finding = held.alarm ? "stale" : findingOf(certificate, offer, held.checkpoint);
      if (finding === "stale" || offer.checkpoint === held.checkpoint) return undefined;
      if (finding === "extends") return { value: { ...held, checkpoint: offer.checkpoint, seenAtMs: Date.now() } };
      const earlier = held.checkpoint as string;
      const alarm = {
        breach: finding,
        atMs: Date.now(),
        earlier,
        later: offer,
        restore: declaredRestore(offer, earlier),
      };
      return { value: { ...held, alarm }, action: actionOf("witness.alarm", cell, alarm) };
    });
    if (after.alarm && !before.alarm) alarmed(cell, after.alarm);
    if (after.alarm) return { kind: "alarmed" };
    if (after.checkpoint !== offer.checkpoint) return { kind: "stale", size: sizeOf(after) };
    const { certificate: own, signed, sign } = authority.identity;
    const self = { cell: own.cell, publicKey: base64urlnopad.decode(own.signingKey) };
    const line = cosign(readNote(offer.checkpoint).body, self, sign, Date.now());
    return { kind: "cosigned", line, certificate: envelopeOf("certificate", signed) };
  }

  async held(cell: string): Promise<Witnessed> {
    return (await this.#parts.store.readEvidence("witnessed", cell))[0]?.value ?? {};
  }

  /** Returns whether that is news. */
  async noteWithholding(cell: string, withholding: boolean): Promise<boolean> {
    const { before, after } = await change(this.#parts.store, cell, (held) =>
      withholding === (held.withholdingSinceMs !== undefined)
        ? undefined
        : { value: { ...held, withholdingSinceMs: withholding ? Date.now() : undefined } },
    );
    return before !== after;
  }
}

/** It will be kept as evidence, so not `recognise`, which passes any signature on a payload that it knows. */
export function inForce(authority: Authority, envelope: Envelope): Certificate | undefined {
  try {
    const certificate = openEnvelope("certificate", envelope, authority.root, certificateSchema, "The certificate");
    return authority.objectionTo(certificate) ? undefined : certificate;
  } catch (error) {
    if (error instanceof ProofError) return undefined;
    throw error;
  }
}

export const sizeOf = ({ checkpoint }: Witnessed): number => (checkpoint ? readNote(checkpoint).size : 0);

/** The witness will take the log's next checkpoint as its first. Returns the alarm, if there was one. */
export async function resetAlarm(store: Memory, cell: string, by?: string): Promise<Alarm | undefined> {
  const { before } = await change(
    store,
    cell,
    ({ alarm, resetAlarms = [] }) =>
      alarm && {
        value: { resetAlarms: [...resetAlarms, alarm].slice(-keptResetAlarms) },
        action: { ...actionOf("witness.reset", cell, alarm), by },
      },
  );
  return before.alarm;
}

function actionOf(action: LoggedAction["action"], cell: string, { breach, earlier, later }: Alarm): LoggedAction {
  return { action, name: `${originOf(cell)}/${breach}`, sha256: hash("sha256", earlier + later.checkpoint) };
}

/** Decides again whenever another call or replica came first, so that they never cosign two histories. */
async function change(
  store: Memory,
  cell: string,
  decide: (held: Witnessed) => { value: Witnessed; action?: LoggedAction } | undefined,
): Promise<{ before: Witnessed; after: Witnessed }> {
  for (;;) {
    const [{ version, value: before } = { version: 0, value: {} }] = await store.readEvidence("witnessed", cell);
    const next = decide(before);
    if (!next) return { before, after: before };
    const row = { kind: "witnessed", name: cell, version: version + 1, value: next.value } as const;
    if (await store.swapEvidence(row, next.action)) return { before, after: next.value };
  }
}
