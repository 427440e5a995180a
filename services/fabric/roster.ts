import type { Certificate } from "../../cells/fabric/certificate.ts";
import { envelopeOf, envelopeSchema } from "../../cells/fabric/signed.ts";
import type { Authority } from "./authority.ts";
import type { Ignored } from "./fabric.ts";
import type { Records } from "./records.ts";
import type { Entry, Registry } from "./transport.ts";

type Parts = { authority: Authority; registry: Registry; records: Records; ignore(reason: Ignored): void };

/** The certificates of every cell that has ever joined, so that its receipts can be verified while it is down. */
export class Roster {
  readonly #parts: Parts;
  readonly #all = new Map<string, Certificate>();

  constructor(parts: Parts) {
    this.#parts = parts;
    for (const [name, { value }] of parts.records.kept) if (name.startsWith("cell.")) this.#add(name, value);
  }

  get ownName(): string {
    return `cell.${this.#parts.authority.identity.certificate.serial}`;
  }

  /** A revoked cell's log key may be in other hands. */
  unrevoked(): Certificate[] {
    return [...this.#all.values()].filter(({ serial }) => !this.#parts.authority.revoked.has(serial));
  }

  /** Since when the root has trusted this cell without a break. */
  get trustedSinceMs(): number {
    const { revoked, identity } = this.#parts.authority;
    const own = [...this.#all.values(), identity.certificate].filter(({ cell }) => cell === identity.certificate.cell);
    const issued = (lost: boolean): number[] =>
      own.filter(({ serial }) => revoked.has(serial) === lost).map(({ issuedAtMs }) => issuedAtMs);
    return issued(true).length > 0 ? Math.min(...issued(false)) : -Infinity;
  }

  /** Returns whether it was sound. */
  async take({ name, value }: Entry): Promise<boolean> {
    const { records, ignore } = this.#parts;
    const text = Buffer.from(value).toString();
    const sound = this.#add(name, text);
    if (!sound && text !== "") ignore("uncertified");
    if (sound && !records.kept.has(name)) await records.keep(name, 1, text);
    return sound;
  }

  publish(): Promise<void> {
    const { authority, registry } = this.#parts;
    return registry.put(
      this.ownName,
      Buffer.from(JSON.stringify(envelopeOf("certificate", authority.identity.signed))),
    );
  }

  #add(name: string, text: string): boolean {
    try {
      const certificate = this.#parts.authority.recognise(envelopeSchema.parse(JSON.parse(text)))?.certificate;
      return name === `cell.${certificate?.serial}` && Boolean(this.#all.set(name, certificate as Certificate));
    } catch {
      return false;
    }
  }
}
