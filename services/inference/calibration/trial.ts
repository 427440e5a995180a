import { runChat, weighed } from "../../../cells/turn/chat.ts";
import { admit } from "../../../cells/turn/guards.ts";
import { Fault } from "../../../cells/turn/notice.ts";
import type { Cell } from "../../../cells/turn/ports.ts";
import { recordFailure } from "../../../cells/turn/record.ts";
import { beginTurn, type Caller } from "../../../cells/turn/turn.ts";
import { type Example, isRight } from "./examples.ts";
import type { Scored } from "./fit.ts";

export type Trial = Scored & { tokens: number; ms: number };

export type Asking = Pick<Caller, "principal" | "signal"> & { model: string; maxTokens: number };

/** Puts one example to one model, as an ordinary turn with a receipt. A notice is thrown as a `Fault`. */
export async function tryExample(
  cell: Cell,
  { model, maxTokens, ...caller }: Asking,
  example: Example,
): Promise<Trial> {
  const turn = beginTurn(cell, { ...caller, key: null, via: "calibrate" });
  turn.input = cell.saltedDigest(example.prompt);
  await admit(turn).catch(async (error) => {
    throw new Fault(await recordFailure(turn, error));
  });
  const request = weighed({
    messages: [{ role: "user", parts: [{ type: "text", text: example.prompt }] }],
    tools: [],
    toolChoice: "auto",
    parallelToolCalls: true,
    format: { type: "text" },
    sampling: { maxTokens, seed: 0 },
  });
  let said = "";
  for await (const events of runChat(turn, model, request)) {
    for (const event of events) {
      if (event.type === "notice") throw new Fault(event.notice);
      if (event.type === "text") said += event.text;
    }
  }
  return {
    right: isRight(said, example),
    confidence: turn.decisions.findLast((each) => each.kind === "route")?.attempts.at(-1)?.confidence ?? 0,
    tokens: turn.usage.inputTokens + turn.usage.outputTokens,
    ms: cell.nowMs() - turn.startedAtMs,
  };
}
