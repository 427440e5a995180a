import type { Member } from "./member.ts";

/** The other processes whose leases still run, by this cell's own clock. */
export class Membership {
  /** Changes with anything but load, so that what depends on the rest can be remembered. */
  shape = 0;
  readonly #leases = new Map<string, { member: Member; shape: string; endMs: number }>();

  readonly #lost = new Map<string, { member: Member; endMs: number }>();

  readonly #holders = new Map<number, Member>();

  /** The last serving process of each cell that has left lately. */
  lost(): Member[] {
    return Array.from(this.#lost.values(), ({ member }) => member);
  }

  forgetLost(beforeMs: number): void {
    for (const [cell, { endMs }] of this.#lost) if (endMs < beforeMs && this.#lost.delete(cell)) this.shape++;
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
    if (known) this.#forgetConversations(known.member);
    const member = known ? Object.assign(known.member, heard) : heard;
    this.#leases.set(heard.instance, { member, shape, endMs });
    for (const conversation of member.conversations) this.#holders.set(conversation, member);
    return !known;
  }

  remove(gone: (member: Member, endMs: number) => boolean): void {
    for (const [instance, { member, endMs }] of this.#leases) {
      if (!gone(member, endMs)) continue;
      this.#leases.delete(instance);
      this.#forgetConversations(member);
      if (member.catalog.size > 0) this.#lost.set(member.cell, { member, endMs });
      this.shape++;
    }
  }

  holderOf(conversation: number | undefined): Member | undefined {
    return conversation === undefined ? undefined : this.#holders.get(conversation);
  }

  /** Stands until the member's next heartbeat says so itself. */
  sent(conversation: number, to: Member): void {
    to.conversations.add(conversation);
    this.#holders.set(conversation, to);
  }

  #forgetConversations(member: Member): void {
    for (const conversation of member.conversations)
      if (this.#holders.get(conversation) === member) this.#holders.delete(conversation);
  }
}
