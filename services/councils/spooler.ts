import { FairQueue } from "../../cells/actor/fair-queue.ts";
import type { Convened } from "../../cells/council/convene.ts";
import { Paused } from "../../cells/council/floor.ts";
import { Proceedings } from "../../cells/council/proceedings.ts";
import { type CouncilSession, isCouncil } from "../../cells/council/state.ts";
import { maxSetbacks } from "../../cells/session/ending.ts";
import type { SessionMessage } from "../../cells/session/parts.ts";
import { Fenced } from "../../cells/session/run.ts";
import { Fault, notice, noticeOf } from "../../cells/turn/notice.ts";
import type { Caller } from "../../cells/turn/turn.ts";
import { keepCouncilChange } from "../changes/from-council.ts";
import type { Slot } from "../gateway/running.ts";
import { proposeContributions } from "../knowledge/contributions.ts";
import { topicOf } from "../sessions/activation.ts";
import type { RunnerParts } from "../sessions/runner.ts";
import { closeRun, type End } from "./closing.ts";

const [maxRunning, maxQueued, maxPerPrincipal] = [8, 120, 32];

const givenUp = notice("internal", "The run was cut off again and again at the same call.", {
  recovery: "Start it again.",
});

type Active = { session: CouncilSession; slot: Slot; ended: Promise<void> };

/** Owns the council runs that this process works on or has queued. */
export class Spooler {
  readonly #parts: RunnerParts;
  readonly #active = new Map<string, Active>();
  readonly #queue = new FairQueue({ capacity: maxRunning, maxWaiting: maxQueued, changed(): void {} });

  constructor(parts: RunnerParts) {
    this.#parts = parts;
  }

  holds(id: string): boolean {
    return this.#active.has(id);
  }

  /** Resolves once the run is on disk. */
  async start({ session, task }: Convened): Promise<void> {
    const own = [...this.#active.values()].filter((each) => each.session.principal === session.principal);
    if (own.length >= maxPerPrincipal)
      throw new Fault(
        notice("rate_limited", `This user already has ${maxPerPrincipal} council runs running or queued.`),
      );
    if (this.#full) throw new Fault(notice("overloaded", "The cell's queue of council runs is full."));
    await this.#own(session, [task], async (proceedings) => {
      await this.#parts.store.createSession({ ...session, status: "idle", owner: null, length: 0 });
      await proceedings.save({}, task);
    });
  }

  /** Goes on with a run whose wait is over, or whose owner is `deadOwner`. */
  async takeUp(session: CouncilSession, messages: SessionMessage[], deadOwner: string | undefined): Promise<void> {
    const { status, owner, wakeAtMs, state } = session;
    const orphaned = status === "running" && owner === deadOwner;
    if (
      this.#full ||
      this.holds(session.id) ||
      !(orphaned || (status === "waiting" && (wakeAtMs ?? Infinity) <= this.#parts.cell.nowMs()))
    )
      return;
    if (orphaned && state.council.status === "running") state.council.setbacks++;
    await this.#own(session, messages, (proceedings) => proceedings.save());
  }

  /** A run that has saved its last step is about to let go. */
  async ending(id: string): Promise<void> {
    const active = this.#active.get(id);
    if (active?.session.status !== "running") await active?.ended;
  }

  /** Stops every member. A run on another replica is fenced out at once, and then told. */
  async cancel(id: string): Promise<void> {
    const { store, wakeups, owner } = this.#parts;
    const active = this.#active.get(id);
    active?.slot.controller.abort();
    await active?.ended;
    for (
      let set = await store.readWorkingSet(id);
      isCouncil(set?.session) && set.session.status !== "idle";
      set = await store.readWorkingSet(id)
    ) {
      const [session, caller] = [set.session, callerOf(set.session, AbortSignal.abort())];
      const proceedings = this.#proceedingsOf(
        Object.assign(session, { status: "running" as const, owner, wakeAtMs: null }),
        set.messages,
        caller,
      );
      if (
        !(await proceedings.save().then(
          () => true,
          (error: unknown) => (error instanceof Fenced ? false : Promise.reject(error)),
        ))
      )
        continue;
      wakeups.publish(topicOf(id), "cancel");
      return closeRun(this.#parts, caller, proceedings, { status: "cancelled" });
    }
  }

  /** Stops the runs that another process has deleted or ended. */
  async stopFenced(): Promise<void> {
    for (const [id, { slot }] of [...this.#active])
      if ((await this.#parts.store.findSession(id))?.status !== "running") slot.controller.abort(new Fenced());
  }

  get #full(): boolean {
    return this.#active.size >= maxRunning + maxQueued;
  }

  #proceedingsOf(session: CouncilSession, messages: SessionMessage[], caller: Caller): Proceedings {
    const changed = (): void => this.#parts.wakeups.publish(topicOf(session.id), "changed");
    return new Proceedings({ ...this.#parts, caller, changed }, session, messages);
  }

  async #own(
    session: CouncilSession,
    messages: SessionMessage[],
    claim: (proceedings: Proceedings) => Promise<void>,
  ): Promise<void> {
    const { running, owner, cell, wakeups } = this.#parts;
    const slot = running.enter(session.state.council.key ?? session.principal);
    const caller = callerOf(session, slot.controller.signal);
    Object.assign(session, { status: "running", owner, wakeAtMs: null });
    session.state.council.status = "queued";
    const proceedings = this.#proceedingsOf(session, messages, caller);
    const claimed = claim(proceedings);
    const unsubscribe = wakeups.subscribe(
      topicOf(session.id),
      (text) => text === "cancel" && slot.controller.abort(new Fenced()),
    );
    // If even its failure cannot be saved, the run still names this owner, and the next sweep takes it up.
    const ended = claimed
      .then(() => this.#work(proceedings, caller))
      .catch((error: unknown) => (error instanceof Fault ? undefined : cell.observer.unexpected(error)))
      .finally(() => {
        unsubscribe();
        this.#active.delete(session.id);
        // Members that are still running could save nothing.
        slot.controller.abort(new Fenced());
        running.leave(slot);
      });
    this.#active.set(session.id, { session, slot, ended });
    await claimed;
  }

  async #work(proceedings: Proceedings, caller: Caller): Promise<void> {
    const { signal } = caller;
    let end: End;
    try {
      end = await this.#conduct(proceedings, signal);
    } catch (error) {
      // A cell that shuts down, or is unsure of its policy, leaves the run for whoever comes next.
      if (error instanceof Fenced || signal.reason instanceof Fault || this.#parts.cell.fabric?.refusal()) return;
      if (error instanceof Paused && !signal.aborted) return proceedings.park(error);
      if (!signal.aborted && !(error instanceof Fault)) this.#parts.cell.observer.unexpected(error);
      end = signal.aborted ? { status: "cancelled" } : { status: "failed", notice: noticeOf(error) };
    }
    await proposeContributions(this.#parts, proceedings);
    await closeRun(this.#parts, caller, proceedings, end);
  }

  async #conduct(proceedings: Proceedings, signal: AbortSignal): Promise<End> {
    const {
      workspace,
      principal,
      state: { council },
    } = proceedings.session;
    if (council.setbacks > maxSetbacks) throw new Fault(givenUp);
    const permit = await this.#queue.enter({ workspace, principal, signal });
    council.status = "running";
    const conclusion = await proceedings.conduct().finally(permit.release);
    for (const artifact of conclusion.artifacts)
      if (artifact.kind === "change")
        artifact.id = await keepCouncilChange(this.#parts, proceedings, artifact, conclusion);
    return { status: conclusion.declined ? "declined" : "completed", conclusion };
  }
}

function callerOf(
  {
    id: session,
    principal: id,
    user,
    workspace,
    state: {
      council: { key, agent, ceiling, groups },
    },
  }: CouncilSession,
  signal: AbortSignal,
): Caller {
  return { principal: { id, user, workspace, ceiling, groups }, key, agent, session, via: "council", signal };
}
