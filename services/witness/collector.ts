import { type Envelope, envelopeOf } from "../../cells/fabric/signed.ts";
import { readNote } from "../../cells/proof/note.ts";
import type { Offer } from "../../cells/proof/observe.ts";
import { cosignersOf } from "../../cells/proof/open-log.ts";
import type { Authority } from "../fabric/authority.ts";
import type { ProofStore } from "../store/proof/proof-store.ts";
import { type Calls, isTheirs } from "./calls.ts";
import type { Ring } from "./ring.ts";
import { inForce } from "./witness.ts";

type Parts = { store: ProofStore; authority: Authority; ring: Ring; calls: Calls };

type Cosignature = { line: string; certificate: Envelope };

const retryMs = 5000;

/** A log's side: shows each new checkpoint to its witnesses, and keeps their cosignatures for bundles. */
export class Collector {
  readonly #parts: Parts;
  /** What each witness held when last asked. A wrong guess costs one more call. */
  readonly #sizes = new Map<string, number>();
  #last = { round: "", againAtMs: 0 };

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The log as it is now, for a witness that holds `from` leaves. */
  async offer(from: number): Promise<Offer> {
    return this.#offerOf(await this.#parts.store.latestCheckpoint(), from);
  }

  /** Costs one read while the log and its witnesses stay the same. */
  async collect(): Promise<void> {
    const { store, ring } = this.#parts;
    const witnesses = ring.witnesses();
    if (witnesses.length === 0) return;
    const checkpoint = await store.latestCheckpoint();
    const round = checkpoint + witnesses.join();
    if (round === this.#last.round && performance.now() < this.#last.againAtMs) return;
    const answers = await Promise.all(witnesses.map((cell) => this.#ask(cell, checkpoint)));
    const cosignatures = answers.filter((answer) => answer !== undefined);
    if (cosignatures.length > 0) await this.#keep(checkpoint, cosignatures);
    this.#last = { round, againAtMs: cosignatures.length < witnesses.length ? performance.now() + retryMs : Infinity };
  }

  async #ask(cell: string, checkpoint: string): Promise<Cosignature | undefined> {
    const { size } = readNote(checkpoint);
    try {
      for (let tries = 0; tries < 2; tries++) {
        // Another replica may have shown a later checkpoint, and a `from` beyond this one would confess a truncation.
        const offer = await this.#offerOf(checkpoint, Math.min(size, this.#sizes.get(cell) ?? 0));
        const outcome = await this.#parts.calls.ask(cell, "witness.cosign", offer);
        if (outcome.kind === "alarmed") break;
        this.#sizes.set(cell, outcome.kind === "stale" ? outcome.size : size);
        if (outcome.kind === "cosigned") return this.#isSound(cell, checkpoint, outcome) ? outcome : undefined;
      }
    } catch (error) {
      if (!isTheirs(error)) throw error;
    }
    return undefined;
  }

  /** One wrong line would make every bundle fail. */
  #isSound(cell: string, checkpoint: string, { line, certificate: envelope }: Cosignature): boolean {
    const [certificate, note] = [inForce(this.#parts.authority, envelope), readNote(checkpoint + line)];
    return certificate?.cell === cell && note.lines.length === 2 && cosignersOf(note, [certificate]).length === 1;
  }

  /** An older checkpoint stays only while more witnesses vouch for it, and the same log key. */
  async #keep(checkpoint: string, cosignatures: Cosignature[]): Promise<void> {
    const { store } = this.#parts;
    const keyOf = (text: string): string => String(readNote(text).lines[0]?.id);
    const superseded = (await store.readEvidence("cosigned")).filter(
      ({ value }) =>
        value.witnesses.length <= cosignatures.length ||
        value.witnesses.filter((envelope) => inForce(this.#parts.authority, envelope)).length <= cosignatures.length ||
        keyOf(value.checkpoint) !== keyOf(checkpoint),
    );
    const value = {
      checkpoint: checkpoint + cosignatures.map(({ line }) => line).join(""),
      witnesses: cosignatures.map(({ certificate }) => certificate),
    };
    await store.replaceEvidence(
      { kind: "cosigned", name: String(cosignatures.length), version: readNote(checkpoint).size, value },
      superseded.map(({ name }) => name),
    );
  }

  async #offerOf(checkpoint: string, from: number): Promise<Offer> {
    const { store, authority } = this.#parts;
    return {
      certificate: envelopeOf("certificate", authority.identity.signed),
      successors: (await store.readEvidence("successor")).map(({ value }) => value),
      checkpoint,
      from,
      proof: await store.consistencyProof(from, readNote(checkpoint).size),
    };
  }
}
