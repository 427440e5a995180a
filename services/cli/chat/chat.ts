import { fstatSync } from "node:fs";
import type { ShownMessage } from "../../../cells/session/parts.ts";
import type { Mode } from "../../../cells/tools/gate.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { countOf } from "../numbers.ts";
import { stopSignals } from "../stop-signals.ts";
import { type AssistantOptions, withAssistant } from "./assistant.ts";
import type { Sending } from "./conversation.ts";
import { attachmentOf } from "./relay.ts";

type Options = AssistantOptions & {
  model: string;
  mode: Mode;
  label?: string;
  system?: string;
  maxTokens?: string;
  steps?: string;
  resume?: true;
  session?: string;
  history?: boolean;
};

const maxPipedMb = 2;

/** How long a prompt waits for a socket on standard input, which a parent program may never write to or close. */
const socketWaitMs = 200;

export async function chat(prompt: string, options: Options): Promise<void> {
  const { model, mode, label, system, resume, session } = options;
  const settings: Sending = {
    model,
    mode,
    label,
    system,
    maxTokens: countOf("--max-tokens", options.maxTokens),
    iterations: countOf("--steps", options.steps),
  };
  const talking = !prompt && process.stdin.isTTY && mode !== "agent";
  const given = talking ? "" : (await piped(prompt)).replace(/\r\n/g, "\n").trim();
  if (!talking && !prompt && !given && !resume && !session)
    throw new UsageError("There is nothing to ask. Give a prompt, or pipe one in.");
  await withAssistant({ ...options, warm: options.relay ? undefined : model }, async (assistant) => {
    const messages = resume || session ? await assistant.reopen(session) : [];
    try {
      if (talking) return await (await import("./talk.ts")).talk(assistant, settings, messages);
      const { stop, hurry } = stopSignals();
      // The next process to open the log gives the turn its receipt.
      hurry.addEventListener("abort", () => process.exit(1));
      // What is piped beside a prompt is something to read, and not the asker's own words.
      const asked = {
        ...settings,
        text: prompt || given,
        attachments: prompt && given ? [attachmentOf("Standard input", given)] : [],
      };
      exitWith(await (asked.text ? assistant.say(asked, stop) : assistant.resume(messages, 0, stop)));
    } finally {
      if (options.history === false && !resume && !session) await assistant.forget();
    }
  });
}

export function exitWith({ status }: ShownMessage): void {
  if (status !== "completed" && status !== "waiting") process.exitCode = 1;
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
