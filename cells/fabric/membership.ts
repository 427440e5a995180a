import type { Member } from "./member.ts";

/** The other processes whose leases still run, by this cell's own clock. */
export class Membership {
  /** Changes with anything but load, so that what depends on the rest can be remembered. */
  shape = 0;
  readonly #leases = new Map<string, { member: Member; shape: string; endMs: number }>();

  readonly #lost = new Map<string, { member: Member; endMs: number }>();

  /** The last process of each cell that has left since `sinceMs`. */
  lost(sinceMs: number): Member[] {
    return [...this.#lost.values()].filter(({ endMs }) => endMs > sinceMs).map(({ member }) => member);
  }

  get size(): number {
    return this.#leases.size;
  }

  all(): Member[] {
    return Array.from(this.#leases.values(), ({ member }) => member);
  }

  /** Returns whether it is new. A known member is changed in place. */
  renew(heard: Member, endMs: number): boolean {
    const { tier, draining, url, catalog } = heard;
    const offers = Array.from(catalog.values(), ({ listing, digest }) => [listing, digest]);
    const shape = JSON.stringify([tier, draining, url, offers]);
    const known = this.#leases.get(heard.instance);
    if (catalog.size > 0) this.#lost.delete(heard.cell);
    if (known?.shape !== shape) this.shape++;
    this.#leases.set(heard.instance, { member: known ? Object.assign(known.member, heard) : heard, shape, endMs });
    return !known;
  }

  remove(gone: (member: Member, endMs: number) => boolean): void {
    for (const [instance, { member, endMs }] of this.#leases) {
      if (!gone(member, endMs)) continue;
      this.#leases.delete(instance);
      if (member.catalog.size > 0) this.#lost.set(member.cell, { member, endMs });
      this.shape++;
    }
  }
}
