import { createInterface } from "node:readline";
import type { Reply, ShownDecision } from "../../cells/tools/decision.ts";
import { quoted } from "./council/report.ts";
import { visibleJson } from "./output.ts";

/** Whether the one who may decide is at this terminal. */
export const canAsk = ({ approvers }: ShownDecision): boolean =>
  process.stdin.isTTY && process.stderr.isTTY && !approvers;

export const isYesOrNo = ({ kind }: ShownDecision): boolean => kind === "approve" || kind === "review";

export function wordsOf({ tool, arguments: given, question, boundary, options = [] }: ShownDecision): string {
  const about =
    tool === "council.checkpoint"
      ? (given.results as { by: string; text: string }[]).map(({ by, text }) => `${by}:\n${quoted(text)}`)
      : [`${tool}:\n${quoted(visibleJson(given, 2))}`];
  return [...about, boundary, question, ...options.map((option, at) => `  ${at + 1}. ${option}`)].join("\n");
}

export async function askPerson(
  decision: ShownDecision,
  stop: AbortSignal,
): Promise<Partial<Reply> | "left" | "interrupted"> {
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
