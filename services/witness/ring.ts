import { hash, randomInt } from "node:crypto";
import type { Member } from "../../cells/fabric/member.ts";
import type { Membership } from "../../cells/fabric/membership.ts";

export const witnessesOfEach = 3;

/** The serving cells in the order of their ids' hashes. Each is witnessed by the next few, so the load is even. */
export class Ring {
  readonly #self: string;
  readonly #members: Pick<Membership, "shape" | "all">;
  #shape = -1;
  #replicas = new Map<string, Member[]>();
  #order: string[] = [];

  constructor(self: string, members: Pick<Membership, "shape" | "all">) {
    this.#self = self;
    this.#members = members;
  }

  witnesses(): string[] {
    return this.#others().slice(0, witnessesOfEach);
  }

  witnessed(count = witnessesOfEach): string[] {
    return this.#others().slice(-count);
  }

  /** Any one of a cell's processes, since they share its store. */
  replicaOf(cell: string): Member | undefined {
    this.#others();
    const replicas = this.#replicas.get(cell);
    return replicas?.[randomInt(replicas.length)];
  }

  /** Once round, from the cell after this one. */
  #others(): string[] {
    if (this.#shape === this.#members.shape) return this.#order;
    this.#shape = this.#members.shape;
    this.#replicas = new Map();
    // A command that has joined for a moment has no address, and serves no calls.
    for (const member of this.#members.all())
      if (member.url && member.cell !== this.#self)
        this.#replicas.set(member.cell, [...(this.#replicas.get(member.cell) ?? []), member]);
    const all = [this.#self, ...this.#replicas.keys()]
      .map((cell) => ({ cell, place: hash("sha256", cell) }))
      .sort((one, other) => (one.place < other.place ? -1 : 1))
      .map(({ cell }) => cell);
    const at = all.indexOf(this.#self);
    this.#order = [...all.slice(at + 1), ...all.slice(0, at)];
    return this.#order;
  }
}
