import { createInterface } from "node:readline";
import type { RunView } from "../../../cells/council/view.ts";
import type { Reply, ShownDecision } from "../../../cells/tools/decision.ts";
import type { Caller } from "../chat/over-http.ts";
import { say } from "../output.ts";
import { callJson } from "../reach.ts";
import { quoted } from "./report.ts";

export type Answered = "answered" | "left" | "interrupted";

/** Shows what a run waits for, and takes the answer if the one who may give it is at a terminal. */
export async function putToPerson(call: Caller, run: RunView, stop: AbortSignal): Promise<Answered> {
  const path = `/decisions/${encodeURIComponent(run.decision ?? "")}`;
  const decision = await callJson<ShownDecision>(call, "GET", path);
  say(`\n${wordsOf(decision)}`);
  const atTerminal = process.stdin.isTTY && process.stderr.isTTY && !decision.approvers;
  const reply = atTerminal ? await ask(decision, stop) : "left";
  if (typeof reply !== "string") return callJson(call, "POST", path, reply).then(() => "answered");
  const again = `cloister council show ${run.id} --follow`;
  const post = `POST /v1${path} with ${isYesOrNo(decision) ? '{"approve": true}' : '{"answer": "…"}'}`;
  if (reply === "interrupted") return reply;
  if (decision.approvers) say(`It waits for ${decision.approvers.join(" or ")} to ${post}. Then: ${again}`);
  else say(`It waits for you. Answer on a terminal with \`${again}\`, or ${post}.`);
  return reply;
}

const isYesOrNo = ({ kind }: ShownDecision): boolean => kind === "approve" || kind === "review";

function wordsOf({ tool, arguments: given, question, boundary, options = [] }: ShownDecision): string {
  const about =
    tool === "council.checkpoint"
      ? (given.results as { by: string; text: string }[]).map(({ by, text }) => `${by}:\n${quoted(text)}`)
      : [`${tool}:\n${quoted(JSON.stringify(given, null, 2))}`];
  return [...about, boundary, question, ...options.map((option, at) => `  ${at + 1}. ${option}`)].join("\n");
}

async function ask(decision: ShownDecision, stop: AbortSignal): Promise<Partial<Reply> | "left" | "interrupted"> {
  const prompt = isYesOrNo(decision) ? "yes or no, and any comment> " : decision.options ? "Choose> " : "Answer> ";
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt, signal: stop });
  let interrupted = false;
  terminal.on("SIGINT", () => {
    interrupted = true;
    terminal.close();
  });
  try {
    terminal.prompt();
    for await (const typed of terminal) {
      const reply = replyOf(decision, typed.trim());
      if (reply) return reply;
      terminal.prompt();
    }
    return interrupted || stop.aborted ? "interrupted" : "left";
  } finally {
    terminal.close();
  }
}

function replyOf(decision: ShownDecision, typed: string): Partial<Reply> | undefined {
  const { options } = decision;
  if (isYesOrNo(decision)) {
    const [, word, comment] = /^(yes|no|y|n)(?:$|[\s,.:]+(.*))/i.exec(typed) ?? [];
    return word ? { approve: /^y/i.test(word), answer: comment || undefined } : undefined;
  }
  const named = options?.find((option) => option.toLowerCase() === typed.toLowerCase());
  const answer = options ? (named ?? options[Number(typed) - 1]) : typed;
  return answer ? { answer } : undefined;
}
