import { isCouncil } from "../../cells/council/state.ts";
import { maxSetbacks, noticePart, rewound } from "../../cells/session/ending.ts";
import { reopen } from "../../cells/session/opening.ts";
import type { SessionMessage } from "../../cells/session/parts.ts";
import { Fenced, type RunPorts } from "../../cells/session/run.ts";
import type { Session } from "../../cells/session/state.ts";
import type { WorkingSet } from "../../cells/session/store.ts";
import { followPolicy } from "../../cells/turn/guards.ts";
import { Fault, type Notice, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import { recordFailure } from "../../cells/turn/record.ts";
import { beginTurn } from "../../cells/turn/turn.ts";
import { Spooler } from "../councils/spooler.ts";
import type { RunningTurns, Slot } from "../gateway/running.ts";
import type { Wakeups } from "../replicas/wakeups.ts";
import type { Store } from "../store/store.ts";
import { Activation, type Start, topicOf } from "./activation.ts";
import { Mailboxes } from "./mailboxes.ts";

export type RunnerParts = Omit<RunPorts, "store"> & {
  cell: Cell;
  store: Store;
  running: RunningTurns;
  wakeups: Wakeups;
  /** This process, as the store knows it. */
  owner: string;
  /** Of these owners, those that are dead, and whose open turns have their receipts. */
  dead(owners: string[]): Promise<string[]>;
};

const interrupted = notice("model_unavailable", "The cell stopped before the turn ended.", {
  recovery: "Send the same request again.",
});
const givenUp = notice("internal", "The run was cut off again and again at the same step.", {
  recovery: "Send the same request again.",
});

/** Owns the sessions that this process works on, and takes up those that are due or have lost their owner. */
export class Runner {
  readonly parts: RunnerParts;
  readonly councils: Spooler;
  readonly mailboxes = new Mailboxes();
  readonly #active = new Map<string, { activation: Activation; ended: Promise<void> }>();

  constructor(parts: RunnerParts) {
    this.parts = parts;
    this.councils = new Spooler(parts);
  }

  get activeCount(): number {
    return this.#active.size;
  }

  activationOf(session: string): Activation | undefined {
    return this.#active.get(session)?.activation;
  }

  /** Called in the session's mailbox. Once it resolves, the run holds `slot` and records the turn. */
  async start(start: Omit<Start, "controller">, slot: Slot): Promise<Activation> {
    const { running, owner, cell, library, servers, operations, knowledge, store, wakeups } = this.parts;
    const { id } = start.opened.session;
    const activation = new Activation(
      { library, servers, operations, knowledge, store, wakeups },
      { ...start, controller: slot.controller },
    );
    await activation.claim(owner, start.opened.changed);
    // If even its failure cannot be saved, the session still names this owner, and the next sweep takes it up.
    const ended = new Promise(setImmediate)
      .then(() => activation.work())
      .catch((error: unknown) => (error instanceof Fault ? undefined : cell.observer.unexpected(error)))
      .finally(() => {
        if (this.activationOf(id) === activation) this.#active.delete(id);
        running.leave(slot);
        activation.changed();
      });
    this.#active.set(id, { activation, ended });
    return activation;
  }

  /** `deadOwner` is one that a sweep has found dead. The store is read again, so nothing is done twice. */
  takeUp(id: string, deadOwner?: string): Promise<void> {
    return this.mailboxes.post(id, async () => {
      const { store, cell } = this.parts;
      await this.#ending(id);
      const set = this.#active.has(id) ? undefined : await store.readWorkingSet(id);
      if (isCouncil(set?.session)) return this.councils.takeUp(set.session, set.messages, deadOwner);
      const [work, answer] = [set?.session.state.work, set?.messages.at(-1)];
      if (!set || !work || !answer) return;
      const { status, owner, wakeAtMs } = set.session;
      if (status === "waiting" && (wakeAtMs ?? Infinity) <= cell.nowMs()) return this.#resume(set, answer);
      if (status !== "running" || owner !== deadOwner) return;
      if (answer.mode !== "agent") return this.#close(set.session, answer, "interrupted", interrupted);
      if (work.setbacks++ >= maxSetbacks) return this.#close(set.session, answer, "failed", givenUp);
      return this.#resume(set, rewound(answer, work.steadyParts));
    });
  }

  /** Takes up a run that is due or orphaned. A command that runs the cell itself has no sweeper to do that. */
  async revive({ id, status, owner, wakeAtMs }: Session): Promise<void> {
    const due = status === "waiting" && (wakeAtMs ?? Infinity) <= this.parts.cell.nowMs();
    if (due || (owner && owner !== this.parts.owner && (await this.parts.dead([owner])).length > 0))
      await this.takeUp(id, owner ?? undefined).catch(() => {});
  }

  /** Called in the session's mailbox. A run on another replica is fenced out at once, and then told. */
  async cancel(id: string): Promise<void> {
    const { store, wakeups } = this.parts;
    const active = this.#active.get(id);
    active?.activation.cancel();
    await active?.ended;
    for (;;) {
      const session = await store.findSession(id);
      if (!session || session.status === "idle") break;
      const [answer] = await store.readMessages({ session: id, from: session.length - 1 });
      const cancelled = await this.#close(
        { ...session, state: { ...session.state, work: undefined } },
        answer as SessionMessage,
        "cancelled",
      ).then(
        () => true,
        (error: unknown) => (error instanceof Fenced ? false : Promise.reject(error)),
      );
      if (cancelled) break;
    }
    wakeups.publish(topicOf(id), "cancel");
  }

  /** Stops the runs whose session another process has deleted or ended. They could save nothing anyway. */
  async stopFenced(): Promise<void> {
    await this.councils.stopFenced();
    for (const [id, { activation }] of [...this.#active]) {
      const session = await this.parts.store.findSession(id);
      if (!session || (session.status === "idle" && activation.run.session.status === "running")) activation.cancel();
    }
  }

  /** A run that has saved its last step is about to let go. */
  async #ending(id: string): Promise<void> {
    await this.councils.ending(id);
    const active = this.#active.get(id);
    if (active && active.activation.run.turn.record === "closed") await active.ended;
  }

  async #resume(set: WorkingSet, answer: SessionMessage): Promise<void> {
    const { cell, running } = this.parts;
    const { id: session, principal: id, user, workspace, state } = set.session;
    const slot = running.enter(state.work?.key ?? id);
    const { key = null, neverDegrade } = state.work ?? {};
    const turn = beginTurn(cell, {
      principal: { id, user, workspace, ceiling: state.work?.ceiling, groups: state.work?.groups },
      key,
      via: "session",
      signal: slot.controller.signal,
      streamed: true,
      neverDegrade,
      session,
    });
    try {
      const opened = reopen(turn, set, answer);
      followPolicy(turn);
      await this.start({ turn, opened, notes: set.notes, attended: false }, slot);
    } catch (error) {
      running.leave(slot);
      // A cell that is unsure of its policy, or whose store is away, leaves the run for a later sweep.
      if (
        error instanceof Fenced ||
        cell.fabric?.refusal() ||
        (error instanceof Fault && error.notice.code === "overloaded")
      )
        return;
      await this.#close(set.session, answer, "failed", await recordFailure(turn, error));
    }
  }

  async #close(
    session: Session,
    answer: SessionMessage,
    status: SessionMessage["status"],
    why?: Notice,
  ): Promise<void> {
    const { store, wakeups } = this.parts;
    const kept = answer.parts.length;
    const message = {
      ...answer,
      status,
      parts: [...answer.parts, ...(why ? [noticePart(why)] : [])],
      rewinds: [...answer.rewinds, kept],
    };
    if (
      !(await store.commitSession({
        session: { ...session, status: "idle", owner: null, wakeAtMs: null },
        messages: [message],
      }))
    )
      throw new Fenced();
    wakeups.publish(topicOf(session.id), "changed");
  }
}
