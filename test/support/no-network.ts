import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { checkout } from "./cell.ts";

/**
 * A network namespace that has only its loopback, held by `command` until the test ends. Returns the first line that
 * it prints, and what to put before any other command to run it in there.
 */
export async function withoutNetwork(command = ["sh", "-c", "echo; exec cat"]) {
  const script = 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"';
  const holder = spawn("unshare", ["-rn", "sh", "-c", script, "-", ...command], {
    cwd: checkout,
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void holder.kill());
  const [said] = await Promise.race([
    once(createInterface(holder.stdout), "line"),
    once(holder, "exit").then(() => Promise.reject(new Error("This test needs user and network namespaces."))),
  ]);
  return { said: said as string, inside: ["nsenter", "-t", `${holder.pid}`, "-U", "-n", "--preserve-credentials"] };
}
