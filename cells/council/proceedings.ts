import { higher } from "../policy/labels.ts";
import { type SessionMessage, textOf } from "../session/parts.ts";
import { Fenced, type RunPorts } from "../session/run.ts";
import type { SessionCommit } from "../session/store.ts";
import { clip } from "../session/transcript.ts";
import type { HumanDecision } from "../tools/decision.ts";
import { Fault, notice } from "../turn/notice.ts";
import type { Cell } from "../turn/ports.ts";
import { beginTurn, type Caller, type Turn } from "../turn/turn.ts";
import { labelOfText } from "../workspace/masking.ts";
import { attachedTo } from "./artifacts.ts";
import { flawOf, toolsRun } from "./completion.ts";
import type { Step } from "./definition.ts";
import { type CallHead, type CallMessage, type Floor, type Order, Paused, type Said } from "./floor.ts";
import { sit } from "./member.ts";
import type { CouncilSession, CouncilState, OpenCall } from "./state.ts";
import { type Conclusion, conduct } from "./workflow.ts";

const maxCalls = 1000;

const shownChars = 20_000;

export type Venue = RunPorts & { cell: Cell; caller: Caller; changed(): void; ended?(turn: Turn): void };

/** One process's work on a run: it remembers what was said, and saves each step under the revision that it read. */
export class Proceedings implements Floor {
  readonly session: CouncilSession;
  readonly task: SessionMessage;
  readonly calls: Map<string, CallMessage>;
  readonly #venue: Venue;
  readonly #state: CouncilState;
  #unsaved: SessionMessage[] = [];
  #saving: Promise<void> = Promise.resolve();
  #nextSave: Promise<void> | undefined;

  constructor(venue: Venue, session: CouncilSession, [task, ...calls]: SessionMessage[]) {
    [this.#venue, this.session, this.#state, this.task] = [
      venue,
      session,
      session.state.council,
      task as SessionMessage,
    ];
    this.calls = new Map(calls.map((message) => [message.id, message as CallMessage]));
  }

  conduct(): Promise<Conclusion> {
    return conduct(this, { ...this.#state, task: textOf(this.task) });
  }

  queue(heads: CallHead[]): void {
    this.#state.queue = heads.filter(({ key }) => !this.calls.has(key) && !this.#state.open[key]);
  }

  async call(order: Order): Promise<CallMessage> {
    const { key, step, round, member, lane, attempt, saw, verifies } = order;
    const known = this.calls.get(key);
    if (known) return known;
    const [{ cell, caller }, state] = [this.#venue, this.#state];
    caller.signal.throwIfAborted();
    if (state.receipts.length >= maxCalls)
      throw new Fault(
        notice("too_large", `A run may make ${maxCalls} calls.`, { recovery: "Use fewer members or repeats." }),
      );
    const head = { key, step, round, member, lane, attempt, saw, verifies };
    const open = state.open[key] ?? head;
    if (state.open[key]?.asks) throw new Paused(key, state.open[key].asks);
    // A vendor's member that may not answer is left out, and not replaced by a local model under its name.
    const turn = beginTurn(cell, { ...caller, via: "council", neverDegrade: true, streamed: true });
    turn.council = { id: this.session.id };
    state.open[key] = open;
    state.queue = state.queue.filter((each) => each.key !== key);
    state.receipts.push(turn.id);
    await this.save();
    const ports = { ...this.#venue, store: this.#portFor(open, turn) };
    const { answer, sources } = await sit(order, {
      turn,
      ports,
      run: this.session,
      task: this.task,
      saved: state.open[key].saved,
    });
    this.#venue.ended?.(turn);
    caller.signal.throwIfAborted();
    const unsure = cell.fabric?.refusal();
    if (unsure && answer.status === "failed") throw unsure;
    const { asks } = open as OpenCall;
    if (asks) throw new Paused(key, asks);
    const flaw = flawOf(answer, order.demands, [...order.ran, ...toolsRun(answer)], attachedTo(this.task));
    const message = { ...answer, id: key, seq: this.session.length++, call: { ...head, sources, flaw } };
    this.#inherit(message.label, sources);
    this.calls.set(key, message);
    delete state.open[key];
    state.setbacks = 0;
    await this.save(undefined, message);
    return message;
  }

  async ask(key: string, { id: step, checkpoint }: Step, about: Said[]): Promise<HumanDecision> {
    const { cell, store } = this.#venue;
    const { id: session, workspace, principal, user: asker, state } = this.session;
    const asked = this.#state.asked[key];
    const made = asked && (await store.findDecision(asked));
    if (made) {
      // What a person writes is labelled like anything else.
      const standing = cell.policy().workspaces.get(workspace);
      const label = standing ? labelOfText(cell, standing, made.answer ?? "", made.label) : made.label;
      this.#inherit(label, []);
      return { ...made, label };
    }
    const { kind, question, options, approvers = null } = checkpoint as NonNullable<Step["checkpoint"]>;
    const results = about.map(({ by, text }) => ({ by, text: clip(text, shownChars) }));
    throw new Paused(key, {
      ...{ id: cell.newId(), session, workspace, principal, asker, kind, question, options, approvers },
      groups: state.council.groups,
      tool: "council.checkpoint",
      arguments: { council: this.#state.name, step, results },
      boundary: `This lets the workflow go on from the step ${step}, and its members are shown your answer${kind === "contribute" ? ", which is also proposed as knowledge" : ""}. It permits no tool.`,
      label: state.label as string,
      status: "pending",
      binding: null,
      sources: state.sources.map(({ id }) => id),
      createdAtMs: 0,
      expiresAtMs: 0,
    });
  }

  /** Puts one decision to a person, and lets go of the run. Others that members wait for are put when it is made. */
  park({ key, decision }: Paused): Promise<void> {
    const { cell } = this.#venue;
    const days = cell.policy().workspaces.get(this.session.workspace)?.assistant.decisionDays ?? 0;
    const [createdAtMs, open] = [cell.nowMs(), this.#state.open[key]];
    const expiresAtMs = createdAtMs + Math.round(days * 86_400_000);
    if (open) open.asks = undefined;
    else this.#state.asked[key] = decision.id;
    Object.assign(this.#state, { status: "waiting", decision: decision.id });
    Object.assign(this.session, { status: "waiting", owner: null, wakeAtMs: expiresAtMs });
    return this.save({ decision: { ...decision, createdAtMs, expiresAtMs } });
  }

  /** Members that finish together share a commit. */
  save(more?: Pick<SessionCommit, "decision" | "note">, ...messages: SessionMessage[]): Promise<void> {
    this.#unsaved.push(...messages);
    if (this.#nextSave && !more) return this.#nextSave;
    this.#saving = this.#saving.then(async () => {
      this.#nextSave = undefined;
      const { store, cell, changed } = this.#venue;
      const session = { ...this.session, updatedAtMs: cell.nowMs() };
      if (!(await store.commitSession({ session, messages: this.#unsaved.splice(0), ...more }))) throw new Fenced();
      this.session.revision++;
      changed();
    });
    this.#nextSave = this.#saving;
    return this.#saving;
  }

  /** The run is as high as its highest part, and is derived from all that any member read. */
  #inherit(label: string, sources: string[]): void {
    const { state } = this.session;
    state.label = higher(this.#venue.cell.policy().labels, state.label as string, label);
    for (const id of sources) if (!state.sources.some((span) => span.id === id)) state.sources.push({ id, from: 1 });
  }

  /** A member's steps are saved inside the run, so a tool that may have run is never silently run again. */
  #portFor(open: OpenCall, turn: Turn): RunPorts["store"] {
    const { store } = this.#venue;
    return {
      findDecision: store.findDecision,
      findApproval: store.findApproval,
      readInstructions: store.readInstructions,
      commitSession: async ({ session, messages: [answer], decision, note }): Promise<boolean> => {
        if (!answer || (answer.status !== "running" && !decision)) return true;
        Object.assign(open, structuredClone({ saved: { session, answer }, asks: decision }));
        this.#inherit(
          turn.label,
          session.state.sources.map(({ id }) => id),
        );
        await this.save(note && { note });
        return true;
      },
    };
  }
}
