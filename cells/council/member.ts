import { noticePart, rewound } from "../session/ending.ts";
import { runSession } from "../session/loop.ts";
import { type Opened, openQuestion, reopen } from "../session/opening.ts";
import { type SessionMessage, type SessionPart, textOf } from "../session/parts.ts";
import { beginRun, type RunPorts } from "../session/run.ts";
import { openSourceIds } from "../session/sources.ts";
import { newState, type Session, type Work } from "../session/state.ts";
import { admit, raiseLabel, taint } from "../turn/guards.ts";
import { recordFailure } from "../turn/record.ts";
import type { Turn } from "../turn/turn.ts";
import type { Order } from "./floor.ts";
import type { OpenCall } from "./state.ts";

/** `task` is the run's first message, and `ports.store` is told of each step. */
export type Sitting = { turn: Turn; ports: RunPorts; run: Session; task: SessionMessage; saved: OpenCall["saved"] };

export type Sat = { answer: SessionMessage; sources: string[] };

/** Takes one member's call as a session's turn of its own, through the same loop, guards and gate. */
export async function sit(order: Order, { turn, ports, run, task, saved }: Sitting): Promise<Sat> {
  const ofTask = run.state.sources.flatMap(({ id, from }) => (from === 0 ? id : []));
  const sources = [...new Set([...ofTask, ...order.peers.flatMap((peer) => peer.sources)])];
  const tag = turn.caller.session;
  try {
    await admit(turn);
    for (const { label, receipt } of order.peers) {
      raiseLabel(turn, "peer", label);
      if (receipt === null) continue;
      taint(turn, "peer");
      turn.bound.push({ kind: "peer", id: receipt, label });
    }
    const asked = { id: order.key, mode: order.mode, model: order.seat.model, parts: partsOf(order, task) };
    const fresh = openQuestion(turn, { ...unchained, session: sessionFor(run, task, sources), messages: [] }, asked);
    const opened = saved ? resume(turn, fresh.question, saved) : fresh;
    const { temperature, maxTokens } = order.seat;
    const query = order.documents ? textOf(task) : null;
    (opened.session.state.work as Work).seat = {
      prompt: order.system,
      tools: order.tools,
      task: run.state.council?.delegated ? "" : textOf(task),
      query,
      schema: order.schema,
      sampling: { temperature, maxTokens, ...order.seat.sampling },
    };
    // Its messages are not the session's own, so it names no place in it.
    [turn.session, turn.caller.session] = [{ id: run.id, previous: null }, tag];
    const member = beginRun(ports, turn, opened);
    await runSession(member);
    return { answer: member.answer, sources: openSourceIds(member.session.state.sources) };
  } catch (error) {
    const parts = [...(saved?.answer.parts ?? []), noticePart(await recordFailure(turn, error))];
    return {
      answer: {
        ...task,
        role: "assistant",
        status: "failed",
        parts,
        label: turn.label,
        receipt: turn.id,
        receipts: [turn.id],
      },
      sources,
    };
  }
}

const unchained = { notes: [], previous: null };

function resume(turn: Turn, question: SessionMessage, { session, answer }: NonNullable<OpenCall["saved"]>): Opened {
  return reopen(
    turn,
    { ...unchained, session, messages: [question, answer] },
    rewound(answer, (session.state.work as Work).steadyParts),
  );
}

function sessionFor(run: Session, task: SessionMessage, sources: string[]): Session {
  return {
    ...run,
    length: 0,
    state: {
      ...newState(),
      label: task.label,
      tainted: run.state.tainted,
      sources: sources.map((id) => ({ id, from: 0 })),
    },
  };
}

function partsOf({ peers, text }: Order, task: SessionMessage): SessionPart[] {
  const heard = peers.flatMap(({ receipt, by, step, text }): SessionPart | [] =>
    receipt === null ? [] : { type: "file", name: `${by}, in the step ${step}:`, text, peer: true },
  );
  return [...task.parts.filter(({ type }) => type === "file"), ...heard, { type: "text", text }];
}
