import { objectionToUplink } from "../../cells/policy/uplink.ts";
import { workspaceOf } from "../../cells/session/run.ts";
import { admit, followPolicy, raiseLabel } from "../../cells/turn/guards.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import { closeRecord, openRecord, recordFailure } from "../../cells/turn/record.ts";
import { beginTurn, type Principal } from "../../cells/turn/turn.ts";
import { labelOfText } from "../../cells/workspace/masking.ts";

/** `texts` are all that would leave. */
export type Outgoing = { principal: Principal; texts: string[]; label: string | undefined; signal: AbortSignal };

/** A device's one way to its fabric: labelled, decided and on disk before `send` is called with the label. */
export async function throughUplink<Answer extends { receipt: string | null }>(
  cell: Cell,
  { principal, texts, label, signal }: Outgoing,
  send: (label: string) => Promise<Answer>,
): Promise<Answer> {
  const turn = beginTurn(cell, { principal, key: null, via: "uplink", signal, declaredLabel: label });
  turn.input = cell.saltedDigest(JSON.stringify(texts.map((text) => ({ type: "text", text }))));
  try {
    await admit(turn);
    for (const text of texts) raiseLabel(turn, "marking", labelOfText(cell, workspaceOf({ turn }), text, turn.label));
    followPolicy(turn);
    const { labels, relayUpTo } = turn.policy;
    const facts = { tier: cell.tier, labels, label: turn.label, relayUpTo };
    const objection = objectionToUplink(facts);
    turn.uplink = { facts, sent: objection === undefined };
    if (objection === "tier") throw new Fault(notice("forbidden", "This device's tier is sovereign."));
    if (objection)
      throw new Fault(
        notice(
          "classification_refused",
          `The turn is ${turn.label}, and the policy relays nothing above ${relayUpTo ?? "any label"}.`,
        ),
      );
    await openRecord(turn);
    const answer = await send(turn.label).catch((error: Error) =>
      Promise.reject(error instanceof Fault ? error : new Fault(notice("model_unavailable", error.message))),
    );
    turn.uplink.receipt = answer.receipt ?? undefined;
    await closeRecord(turn, "completed");
    return answer;
  } catch (error) {
    throw new Fault(await recordFailure(turn, error));
  }
}
