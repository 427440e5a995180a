import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

/** Starts one of the benchmarks' servers, adds it to `children`, and returns its address. */
export async function startScript(
  children: ChildProcess[],
  file: string,
  args: string[] = [],
  core?: number,
): Promise<string> {
  const pinned = core === undefined ? [] : ["taskset", "-c", String(core)];
  const [program = "", ...rest] = [
    ...pinned,
    process.execPath,
    "--import",
    "tsx",
    fileURLToPath(new URL(file, import.meta.url)),
    ...args,
  ];
  const child = spawn(program, rest, { stdio: ["ignore", "pipe", "inherit"] });
  children.push(child);
  return String((await once(child.stdout, "data"))[0]).trim();
}
