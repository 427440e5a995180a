import { createInterface } from "node:readline";
import { type ShownMessage, textOf } from "../../../cells/session/parts.ts";
import { modes } from "../../../cells/tools/gate.ts";
import { Fault } from "../../../cells/turn/notice.ts";
import { printable } from "../printable.ts";
import { table } from "../table.ts";
import type { Assistant } from "./assistant.ts";
import type { Sending } from "./conversation.ts";

const help = table([
  ["/ask, /plan, /agent", "Answer; propose a plan; act"],
  ["/go", "Carry out the last plan"],
  ["/model NAME", "Use another model, or auto"],
  ["/sessions, /resume N", "List earlier sessions; go on with one"],
  ["/new, /exit", "Start again; leave"],
  ["A line that ends in \\", "Goes on in the next"],
]);

const recalledMessages = 4;

/** The prompt's history is the session's own questions, so no second copy of them is kept. */
export async function talk(assistant: Assistant, settings: Sending, opened: ShownMessage[]): Promise<void> {
  const { formatter, home } = assistant;
  let [history, last, answering] = [[] as string[], undefined as ShownMessage | undefined, new AbortController()];
  const interrupt = (): void => answering.abort();

  function recall(messages: ShownMessage[]): void {
    history = messages
      .flatMap((message) => (message.role === "user" ? printable(textOf(message)).replace(/\s+/g, " ") : []))
      .reverse();
    last = messages.at(-1);
    for (const message of messages.slice(-recalledMessages)) {
      if (message.role === "user") formatter.remark(`> ${textOf(message)}`);
      else formatter.showWhole(message);
    }
  }

  async function obey(typed: string): Promise<void> {
    const [, command, argument = ""] = /^\/([a-z]+)(?: +(\S+))?$/.exec(typed) ?? [];
    const mode = modes.find((each) => each === command);
    if (!command) last = await assistant.say({ ...settings, text: typed }, answering.signal);
    else if (mode) settings.mode = mode;
    else if (command === "go")
      last = await assistant.say({ ...settings, mode: "agent", plan: last?.id ?? "none" }, answering.signal);
    else if (command === "model" && argument) settings.model = argument;
    else if (command === "new") await assistant.start();
    else if (command === "sessions")
      formatter.remark(
        table(
          (await home.list()).map(({ title, updatedAtMs }, at) => [
            `${at + 1}`,
            new Date(updatedAtMs).toLocaleString(),
            title ?? "",
          ]),
        ) || "There is none.",
      );
    else if (command === "resume")
      recall(await home.open((await home.list())[Number(argument || 1) - 1]?.id ?? argument));
    else formatter.remark(help);
  }

  formatter.remark("Ctrl-C stops an answer, Ctrl-D leaves, and /help lists the rest.");
  recall(opened);
  process.on("SIGINT", interrupt);
  for (
    let typed = await read(`${settings.mode}> `, history);
    typed !== undefined && !/^\/(exit|quit)$/.test(typed);
    typed = await read(`${settings.mode}> `, history)
  ) {
    answering = new AbortController();
    if (typed)
      await obey(typed).catch((error: Error) =>
        formatter.remark(
          answering.signal.aborted
            ? "Stopped."
            : `${error.message}${error instanceof Fault ? ` ${error.notice.recovery}` : ""}`,
          "red",
        ),
      );
  }
  process.off("SIGINT", interrupt);
}

/** Lines that come this close together were pasted, and are one message. */
const pasteMs = 20;

/** One message, or nothing at the end of input. The terminal is let go of between two, so that a decision can use it. */
function read(prompt: string, history: string[]): Promise<string | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt, history, historySize: 200 });
  const lines: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  return new Promise((resolve) => {
    function finish(): void {
      resolve([...lines, terminal.line].join("\n").trim());
      terminal.close();
    }
    terminal.on("line", (line) => {
      clearTimeout(timer);
      lines.push(line.replace(/\\$/, ""));
      terminal.setPrompt("… ");
      if (line.endsWith("\\")) terminal.prompt();
      else timer = setTimeout(finish, pasteMs);
    });
    terminal.on("SIGINT", () => {
      process.stderr.write("\n");
      resolve("");
      terminal.close();
    });
    terminal.on("close", () => resolve(undefined));
    terminal.prompt();
  });
}
