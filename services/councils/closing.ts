import type { Proceedings } from "../../cells/council/proceedings.ts";
import { resultOf } from "../../cells/council/result.ts";
import type { CouncilState } from "../../cells/council/state.ts";
import { textOf } from "../../cells/session/parts.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import { closeRecord } from "../../cells/turn/record.ts";
import { beginTurn, type Caller } from "../../cells/turn/turn.ts";
import type { Store } from "../store/store.ts";

export type End = Pick<CouncilState, "conclusion" | "notice"> & { status: keyof typeof outcomes };

const outcomes = { completed: "completed", declined: "aborted", failed: "failed", cancelled: "aborted" } as const;

/** Gives a run the receipt that names its members', and only then saves that it has ended. */
export async function closeRun(
  { cell, store }: { cell: Cell; store: Store },
  caller: Caller,
  proceedings: Proceedings,
  end: End,
): Promise<void> {
  const { session, task, calls } = proceedings;
  const { council, label } = session.state;
  const turn = beginTurn(cell, caller);
  // A turn that was only counted, or that a crash cut off before it was recorded, has no receipt.
  turn.council = { id: session.id, members: await store.recordedAmong(council.receipts) };
  turn.label = label as string;
  turn.labelSources.push({ source: "session", label: turn.label });
  turn.input = cell.saltedDigest(textOf(task));
  if (end.conclusion)
    turn.output = cell.saltedDigest(
      JSON.stringify([{ type: "text", text: resultOf(council, end.conclusion, calls).summary }]),
    );
  await closeRecord(turn, outcomes[end.status], end.notice?.code);
  Object.assign(council, end, { receipt: turn.id, queue: [], open: {} });
  Object.assign(session, { status: "idle", owner: null, wakeAtMs: null });
  // Deleting a session takes the salts of the receipts that its messages name.
  await proceedings.save({}, { ...task, receipts: [...council.receipts, turn.id] });
}
