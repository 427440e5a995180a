import type { Question } from "../../../cells/turn/why.ts";
import { print } from "../output.ts";
import { type Target, withAdmin } from "./connect.ts";
import { printMessage } from "./print.ts";

export async function why(options: Target & Question): Promise<void> {
  const request = { ...options, label: options.label ?? "", neverDegrade: !options.degrade };
  const answer = await withAdmin(options, (admin) => admin.call("explainRoute", request));
  if (options.json) printMessage(answer);
  else print(answer.explanation.join("\n"));
  if (answer.kind === "refused") process.exitCode = 1;
}
