import type { Reply, ShownDecision } from "../../../cells/tools/decision.ts";
import { Fault } from "../../../cells/turn/notice.ts";
import { wordsOf } from "../asking.ts";
import { follow } from "../council/follow.ts";
import { print, printJson, say, visibleJson } from "../output.ts";
import { callJson } from "../reach.ts";
import { stopSignals } from "../stop-signals.ts";
import { table } from "../table.ts";
import { type AssistantOptions, withAssistant } from "./assistant.ts";
import { exitWith } from "./chat.ts";

const pathOf = (id: string): string => `/decisions/${encodeURIComponent(id)}`;

export function list(options: AssistantOptions & { all?: true }): Promise<void> {
  return withAssistant(options, async ({ home }) => {
    const answer = await callJson<{ decisions: ShownDecision[] }>(home.call, "GET", "/decisions");
    if (options.json) return printJson(answer);
    const shown = answer.decisions.filter(({ status }) => options.all || status === "pending");
    const rows = shown.map(({ id, status, asker, tool, arguments: given }) => [
      id,
      status,
      asker,
      tool,
      visibleJson(given).slice(0, 70),
    ]);
    if (rows.length > 0) print(table([["ID", "STATUS", "ASKER", "TOOL", "ARGUMENTS"], ...rows]));
    else say("Nothing waits for you.");
  });
}

export function show(id: string, options: AssistantOptions): Promise<void> {
  return withAssistant(options, async ({ home }) => {
    const decision = await callJson<ShownDecision>(home.call, "GET", pathOf(id));
    if (options.json) printJson(decision);
    else
      print(`${wordsOf(decision)}\nAsked for ${decision.asker}, labelled ${decision.label}. It is ${decision.status}.`);
  });
}

/** Decides, and then shows the rest of the mission, if that is the decider's own. */
export function decide(
  id: string,
  approve: boolean,
  options: AssistantOptions & Partial<Pick<Reply, "answer" | "scope">>,
): Promise<void> {
  return withAssistant({ ...options, hitl: true }, async (assistant) => {
    const [{ home }, { stop }] = [assistant, stopSignals()];
    await assistant.reply(
      home,
      id,
      { approve, answer: options.answer, ...(options.scope && { scope: options.scope }) },
      stop,
    );
    const decision = await callJson<ShownDecision>(home.call, "GET", pathOf(id));
    say(`${decision.tool} is ${decision.status}.`);
    const messages = await home.open(decision.session).catch(unlessAnothers);
    if (!messages) {
      const run = await follow(home.call, decision.session, stop).catch(unlessAnothers);
      if (run) say(`The council's run is ${run.status}. See it with: cloister council show ${run.id}`);
      if (options.json) printJson(decision);
      return assistant.settle();
    }
    const asked = messages.at(-1)?.parts.findIndex((part) => part.type === "approval" && part.decision === id) ?? -1;
    exitWith(await assistant.resume(messages, asked + 1, stop));
  });
}

function unlessAnothers(error: unknown): undefined {
  if (error instanceof Fault && error.notice.code === "not_found") return undefined;
  throw error;
}
