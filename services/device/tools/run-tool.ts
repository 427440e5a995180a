import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { RE2JS } from "re2js";
import { z } from "zod";
import { boundResult } from "../../../cells/session/act.ts";
import type { BuiltIn } from "../../../cells/session/built-in.ts";
import type { Command } from "../../config/device-tools-schema.ts";
import { deviceTool, labelOf, requireClearedFor } from "./device-tool.ts";

const maxOutputBytes = 32_000;

/** Anything else in the cell's environment may be a secret. */
const inherited = /^(PATH|LANG|LC_ALL|TZ|SYSTEMROOT)$/i;

export function runTool(commands: Command[]): BuiltIn {
  const named = (name: unknown): Command | undefined => commands.find((command) => command.name === name);
  const schema = z
    .strictObject({
      command: z.enum(commands.map(({ name }) => name)),
      arguments: z.array(z.string().max(1024)).max(16).optional(),
    })
    .superRefine((given, context) => {
      const accepts = named(given.command)?.accepts ?? [];
      if (!fits(given.arguments ?? [], accepts))
        context.addIssue(`It takes ${accepts.length} arguments, none starting with "-". ${accepts.join(" ")}`.trim());
    });
  const menu = commands.map(({ name, description, accepts }) =>
    [name, ...accepts.map((pattern) => `<${pattern}>`), description ? `(${description})` : []].flat().join(" "),
  );
  const mildest = commands.some(({ effect }) => effect === "read") ? "read" : "write";
  const tool = deviceTool(
    ["run", mildest, `Runs a command on this device: ${menu.join("; ")}.`],
    schema,
    async (run, given) => {
      const command = named(given.command) as Command;
      if (command.accepts.length > 0) requireClearedFor(run, command);
      const { output, failure } = await execute(command, given.arguments ?? [], run.turn.caller.signal);
      const text = [output.trimEnd(), failure].filter(Boolean).join("\n\n") || "It ran, and printed nothing.";
      return boundResult(run, "device.run", labelOf(run, text, command.label), {
        status: failure ? "execution_failure" : "success",
        text,
      });
    },
  );
  return { ...tool, effectOf: (given) => named(given.command)?.effect ?? mildest };
}

/** Whatever a pattern allows, the model adds no option. */
function fits(given: string[], accepts: string[]): boolean {
  return (
    given.length === accepts.length &&
    given.every((each, at) => !/^-|\p{Cc}/u.test(each) && RE2JS.matches(accepts[at] as string, each))
  );
}

/** Rejects if it could not start, or was cancelled. Its process group does not outlive the call. */
async function execute(
  { program, args, timeoutSeconds }: Command,
  added: string[],
  signal: AbortSignal,
): Promise<{ output: string; failure: string | undefined }> {
  signal.throwIfAborted();
  const grouped = process.platform !== "win32";
  const child = spawn(program, [...args, ...added], {
    cwd: dirname(program),
    env: Object.fromEntries(Object.entries(process.env).filter(([name]) => inherited.test(name))),
    stdio: ["ignore", "pipe", "pipe"],
    detached: grouped,
  });
  await once(child, "spawn");
  let [failure, output]: [string | undefined, Buffer] = [undefined, Buffer.alloc(0)];
  let killed = false;
  const kill = (): void => {
    try {
      if (!killed) process.kill((grouped ? -1 : 1) * (child.pid as number), "SIGKILL");
    } catch {
      // It has ended already.
    }
    killed = true;
  };
  const stop = (why: string): void => {
    failure ??= `It was stopped: ${why}.`;
    kill();
    // A process that left the group may still hold them open.
    child.stdout.destroy();
    child.stderr.destroy();
  };
  const cancel = (): void => stop("it was cancelled");
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk: Buffer) => {
      output = Buffer.concat([output, chunk]);
      if (output.length > maxOutputBytes) stop(`it printed more than ${maxOutputBytes} bytes`);
    });
  const timer = setTimeout(stop, timeoutSeconds * 1000, `it took more than ${timeoutSeconds} s`);
  signal.addEventListener("abort", cancel);
  process.on("exit", kill);
  child.once("exit", kill);
  if (signal.aborted) cancel();
  const [status, by] = await once(child, "close").finally(() => {
    clearTimeout(timer);
    signal.removeEventListener("abort", cancel);
    process.off("exit", kill);
  });
  signal.throwIfAborted();
  if (status !== 0) failure ??= `It ended with ${by ?? `status ${status}`}.`;
  return { output: output.toString("utf8", 0, maxOutputBytes), failure };
}
