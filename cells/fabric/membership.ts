import type { Member } from "./member.ts";

/** The other processes whose leases still run, by this cell's own clock. */
export class Membership {
  /** Changes with anything but load, so that what depends on the rest can be remembered. */
  shape = 0;
  readonly #leases = new Map<string, { member: Member; shape: string; endMs: number }>();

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
    if (known?.shape !== shape) this.shape++;
    this.#leases.set(heard.instance, { member: known ? Object.assign(known.member, heard) : heard, shape, endMs });
    return !known;
  }

  remove(gone: (member: Member, endMs: number) => boolean): void {
    for (const [instance, { member, endMs }] of this.#leases) {
      if (!gone(member, endMs)) continue;
      this.#leases.delete(instance);
      this.shape++;
    }
  }
}
