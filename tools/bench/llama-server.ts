import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Target } from "./chat-client.ts";

export type PeerSettings = { binary: string; weightsPath: string; threads: number; slots: number; slotTokens: number };

/** Which way of keeping the KV cache is faster depends on the work, so the benchmark runs both. */
export const kvLayouts = ["kv-unified", "no-kv-unified"];

export async function startLlamaServer(settings: PeerSettings, kvLayout: string): Promise<Target & { stop(): void }> {
  const { binary, weightsPath, threads, slots, slotTokens } = settings;
  const port = await freePort();
  const flags = {
    model: weightsPath,
    host: "127.0.0.1",
    port,
    threads,
    parallel: slots,
    "ctx-size": slots * slotTokens,
  };
  const args = [...Object.entries(flags).flatMap(([flag, value]) => [`--${flag}`, String(value)]), `--${kvLayout}`];
  const server = spawn(binary, args, { stdio: "ignore" });
  await once(server, "spawn");
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (server.exitCode !== null || server.signalCode) throw new Error(`This ended: ${binary} ${args.join(" ")}`);
    await sleep(100);
  }
  return {
    name: `llama-server --${kvLayout}`,
    url,
    key: "none",
    model: "small",
    pid: server.pid,
    stop: (): void => void server.kill(),
  };
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
