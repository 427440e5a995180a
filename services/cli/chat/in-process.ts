import type { Candidate } from "../../../cells/policy/facts.ts";
import { runChat } from "../../../cells/turn/chat.ts";
import { admit } from "../../../cells/turn/guards.ts";
import type { ChatRequest } from "../../../cells/turn/model.ts";
import { Fault } from "../../../cells/turn/notice.ts";
import type { Cell } from "../../../cells/turn/ports.ts";
import { recordFailure } from "../../../cells/turn/record.ts";
import { beginTurn, type Principal } from "../../../cells/turn/turn.ts";
import type { Asker } from "./asker.ts";

/** Runs the cell's own turn loop in this process, for when no cell is serving. */
export function askInProcess(cell: Cell, principal: Principal): Asker {
  return async ({ model, lines, label, maxTokens }, listen, signal) => {
    const request: ChatRequest = {
      messages: lines.map(({ role, content }) => ({ role, parts: [{ type: "text", text: content }] })),
      tools: [],
      toolChoice: "auto",
      parallelToolCalls: true,
      format: { type: "text" },
      sampling: { maxTokens },
    };
    const turn = beginTurn(cell, { principal, key: null, via: "cli", signal, declaredLabel: label });
    turn.input = cell.saltedDigest(JSON.stringify(lines));
    try {
      await admit(turn);
    } catch (error) {
      throw new Fault(await recordFailure(turn, error));
    }
    let finishReason = "";
    for await (const events of runChat(turn, model, request)) {
      for (const event of events) {
        if (event.type === "text" || event.type === "thinking") listen(event.type, event.text);
        else if (event.type === "notice") throw new Fault(event.notice);
        else if (event.type === "end") finishReason = event.reason;
      }
    }
    return { ...(turn.candidate as Candidate), receipt: turn.id, finishReason };
  };
}
