import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Defer } from "./cleanup.ts";

/** Starts one of the benchmarks' servers. */
export async function startScript(
  defer: Defer,
  file: string,
  args: string[] = [],
): Promise<{ url: string; pid: number }> {
  const path = fileURLToPath(new URL(file, import.meta.url));
  const child = spawn(process.execPath, ["--import", "tsx", path, ...args], { stdio: ["ignore", "pipe", "inherit"] });
  defer(() => child.kill());
  for await (const line of child.stdout) return { url: String(line).trim(), pid: child.pid as number };
  throw new Error(`${file} did not start.`);
}
