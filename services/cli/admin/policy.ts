import { parse } from "yaml";
import { maxRequestMb } from "../../admin/listener.ts";
import { readTextFile } from "../../config/text-file.ts";
import { print, say } from "../output.ts";
import { type Target, withAdmin } from "./connect.ts";
import { printMessage } from "./print.ts";

export async function get(options: Target): Promise<void> {
  const { policy, digest, version } = await withAdmin(options, (admin) =>
    admin.call("getPolicy", { cell: options.cell ?? "" }),
  );
  if (options.json) printMessage({ policy: parse(policy), digest, version });
  else print(`# ${version ? `Version ${version}, digest` : "Digest"} ${digest}\n${policy.trimEnd()}`);
}

export async function validate(file: string, options: Target): Promise<void> {
  const policy = await readTextFile(file, maxRequestMb);
  const answer = await withAdmin(options, (admin) => admin.call("validatePolicy", { policy }));
  if (options.json) printMessage(answer);
  else if (answer.valid) print("The policy is valid.");
  else for (const problem of answer.problems) say(problem.replace(/^policy(?=:)/, () => file));
  if (!answer.valid) process.exitCode = 2;
}

export async function diff(file: string, options: Target): Promise<void> {
  const policy = await readTextFile(file, maxRequestMb);
  const answer = await withAdmin(options, (admin) => admin.call("diffPolicy", { policy }));
  if (options.json) {
    const changes = answer.changes.map(({ path, before, after }) => ({
      path,
      before: JSON.parse(before || "null"),
      after: JSON.parse(after || "null"),
    }));
    return printMessage({ ...answer, changes });
  }
  for (const { path, before, after } of answer.changes)
    print(before && after ? `~ ${path}: ${before} -> ${after}` : `${after ? "+" : "-"} ${path}: ${before}${after}`);
  if (answer.changes.length === 0) say("It would change nothing.");
  if (answer.truncated) say("Only the first 10,000 changes are shown.");
}

export async function apply(file: string, options: Target & { ifDigest?: string }): Promise<void> {
  const request = { policy: await readTextFile(file, maxRequestMb), ifDigest: options.ifDigest ?? "" };
  const answer = await withAdmin(options, (admin) => admin.call("applyPolicy", request));
  if (options.json) printMessage(answer);
  else print(`In force: ${answer.kind}${answer.version ? ` version ${answer.version}` : ""}, digest ${answer.digest}.`);
}
