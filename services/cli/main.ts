#!/usr/bin/env node
import { CommanderError } from "commander";
import { Fault } from "../../cells/turn/notice.ts";
import { UsageError } from "../config/usage-error.ts";
import { printable } from "./printable.ts";
import { createProgram } from "./program.ts";
import { saveMemory } from "./save-memory.ts";

// A reader such as `head` may stop early, which is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : report(error)));

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const { message } = error as Error;
  const text = error instanceof Fault ? `${message} (${error.notice.code})\n${error.notice.recovery}` : message;
  process.stderr.write(`${printable(text)}\n`);
  return error instanceof UsageError ? 2 : 1;
}

await createProgram()
  .hook("preSubcommand", (_, command) => saveMemory(command.name()))
  .parseAsync()
  .catch((error: unknown) => {
    process.exitCode = report(error);
  });
