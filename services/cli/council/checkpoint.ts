import type { RunView } from "../../../cells/council/view.ts";
import type { ShownDecision } from "../../../cells/tools/decision.ts";
import { askPerson, canAsk, isYesOrNo, wordsOf } from "../asking.ts";
import type { Caller } from "../chat/over-http.ts";
import { say } from "../output.ts";
import { callJson } from "../reach.ts";

export type Answered = "answered" | "left" | "interrupted";

/** Shows what a run waits for, and takes the answer if the one who may give it is at a terminal. */
export async function putToPerson(call: Caller, run: RunView, stop: AbortSignal): Promise<Answered> {
  const path = `/decisions/${encodeURIComponent(run.decision ?? "")}`;
  const decision = await callJson<ShownDecision>(call, "GET", path);
  say(`\n${wordsOf(decision)}`);
  const reply = canAsk(decision) ? await askPerson(decision, stop) : "left";
  if (typeof reply !== "string") return callJson(call, "POST", path, reply).then(() => "answered");
  const again = `cloister council show ${run.id} --follow`;
  const post = `POST /v1${path} with ${isYesOrNo(decision) ? '{"approve": true}' : '{"answer": "…"}'}`;
  if (reply === "interrupted") return reply;
  if (decision.approvers) say(`It waits for ${decision.approvers.join(" or ")} to ${post}. Then: ${again}`);
  else say(`It waits for you. Answer on a terminal with \`${again}\`, with \`cloister hitl\`, or ${post}.`);
  return reply;
}
