import { fstatSync } from "node:fs";
import { createInterface } from "node:readline";
import { styleText } from "node:util";
import { Fault } from "../../../cells/turn/notice.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { countOf } from "../numbers.ts";
import { printJson, say } from "../output.ts";
import { printable } from "../printable.ts";
import { stopSignals } from "../stop-signals.ts";
import type { Asker, Line, Question } from "./asker.ts";
import { type Target, withAsker } from "./connect.ts";

type Options = Target & { model: string; label?: string; system?: string; maxTokens?: string; json?: true };

const maxPipedMb = 8;

/** How long a prompt waits for a socket on standard input, which a parent program may never write to or close. */
const socketWaitMs = 200;

export async function chat(prompt: string, options: Options): Promise<void> {
  const lines: Line[] = options.system ? [{ role: "system", content: options.system }] : [];
  const question = {
    model: options.model,
    lines,
    label: options.label,
    maxTokens: countOf("--max-tokens", options.maxTokens),
  };
  if (!prompt && process.stdin.isTTY) return withAsker(options, (ask) => converse(ask, question, options.json));

  const content = [(await piped(prompt)).replace(/\r\n/g, "\n").trim(), prompt].filter(Boolean).join("\n\n");
  if (!content) throw new UsageError("There is nothing to ask. Give a prompt, or pipe one in.");
  lines.push({ role: "user", content });
  const { stop } = stopSignals();
  await withAsker(options, async (ask) => {
    await answer(ask, question, stop, options.json).catch((error: unknown) =>
      Promise.reject(stop.aborted ? new Error("Stopped.") : error),
    );
  });
}

async function piped(prompt: string): Promise<string> {
  const { stdin } = process;
  if (stdin.isTTY) return "";
  if (prompt && fstatSync(0).isSocket()) {
    const spoke = await new Promise((resolve) => {
      stdin.once("readable", () => resolve(stdin.readableLength > 0));
      setTimeout(resolve, socketWaitMs, false);
    });
    if (!spoke) {
      stdin.destroy();
      return "";
    }
  }
  return readTextFile("-", maxPipedMb);
}

async function converse(ask: Asker, question: Question, json: true | undefined): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt: "> " });
  let answering: AbortController | undefined;
  let open = true;
  terminal.on("SIGINT", () => (answering ? answering.abort() : terminal.close()));
  terminal.on("close", () => {
    open = false;
  });
  say("Ctrl-C stops an answer, /new starts again, and Ctrl-D leaves.");
  let { lines } = question;
  terminal.prompt();
  for await (const typed of terminal) {
    if (["/exit", "/quit"].includes(typed.trim())) break;
    if (typed.trim() === "/new") lines = question.lines;
    else if (typed.trim()) {
      const asked: Line[] = [...lines, { role: "user", content: typed }];
      answering = new AbortController();
      try {
        lines = [
          ...asked,
          { role: "assistant", content: await answer(ask, { ...question, lines: asked }, answering.signal, json) },
        ];
      } catch (error) {
        say(
          answering.signal.aborted
            ? "Stopped."
            : `${(error as Error).message}${error instanceof Fault ? ` ${error.notice.recovery}` : ""}`,
        );
      }
      answering = undefined;
    }
    if (open) terminal.prompt();
  }
  terminal.close();
}

/** Shows one answer as it comes, and returns its text. Thinking is shown only to a person. */
async function answer(ask: Asker, question: Question, signal: AbortSignal, json: true | undefined): Promise<string> {
  const { stdout, stderr } = process;
  const quiet = (text: string): string => (stderr.isTTY && stderr.hasColors() ? styleText("dim", text) : text);
  const heard = { text: "", thinking: "" };
  const asking = ask(
    question,
    (kind, text) => {
      if (kind === "text" && !heard.text && heard.thinking && stderr.isTTY) stderr.write("\n");
      heard[kind] += text;
      if (kind === "text" && !json) stdout.write(printable(text));
      else if (!json && stderr.isTTY) stderr.write(quiet(printable(text)));
    },
    signal,
  );
  const reply = await asking.finally(() => heard.text && !json && stdout.write("\n"));
  const notes = [
    reply.model,
    reply.route,
    reply.degraded && "degraded",
    reply.finishReason === "length" && "cut at the length limit",
  ];
  if (json) printJson({ ...heard, ...reply });
  else stderr.write(`${quiet(printable(`[${notes.filter(Boolean).join(", ")}; receipt ${reply.receipt}]`))}\n`);
  return heard.text;
}
