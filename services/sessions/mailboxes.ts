import { Fault, notice } from "../../cells/turn/notice.ts";

const maxWaiting = 16;

/** One short job at a time for each session. A run works outside its mailbox, so a cancel never waits for it. */
export class Mailboxes {
  readonly #boxes = new Map<string, { last: Promise<unknown>; waiting: number }>();

  async post<Result>(session: string, job: () => Promise<Result>): Promise<Result> {
    const box = this.#boxes.get(session) ?? { last: Promise.resolve(), waiting: 0 };
    if (box.waiting >= maxWaiting)
      throw new Fault(notice("rate_limited", "Too many calls are waiting for this session."));
    this.#boxes.set(session, box);
    box.waiting++;
    const result = box.last.then(job);
    box.last = result.catch(() => {});
    return result.finally(() => {
      if (--box.waiting === 0) this.#boxes.delete(session);
    });
  }
}
