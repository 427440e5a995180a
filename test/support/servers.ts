import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { eventually } from "./cell.ts";

/** A real server on loopback, with a folder of its own. `start` after `kill` uses the same port and folder. */
export type Server = {
  url: string;
  port: number;
  folder: string;
  start(): Promise<void>;
  kill(signal?: NodeJS.Signals): Promise<void>;
  /** Ends it and removes its folder. */
  stop(): Promise<void>;
};

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await new Promise((closed) => probe.close(closed));
  return port;
}

function accepts(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(Boolean, () => false)
    .finally(() => socket.destroy());
}

async function startServer(
  scheme: string,
  command: (port: number, folder: string) => Promise<string[]>,
): Promise<Server> {
  const [port, folder] = [await freePort(), await mkdtemp(join(tmpdir(), `cloister-${scheme}-`))];
  const [program, ...args] = await command(port, folder);
  let child: ChildProcess | undefined;
  const server: Server = {
    url: `${scheme}://127.0.0.1:${port}`,
    port,
    folder,
    async start() {
      let said = "";
      const started = spawn(program!, args, { cwd: folder, stdio: ["ignore", "pipe", "pipe"] });
      for (const stream of [started.stdout, started.stderr])
        stream.on("data", (text) => (said = (said + text).slice(-4000)));
      child = started;
      await once(started, "spawn");
      await eventually(() => {
        if (started.exitCode !== null) throw new Error(`${program} did not start: ${said}`);
        return accepts(port);
      });
    },
    async kill(signal = "SIGKILL") {
      if (child?.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, "exit");
    },
    async stop() {
      await server.kill();
      await rm(folder, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

/** `settings` is added to its configuration file. */
export function startNats(settings = "jetstream { store_dir: . }"): Promise<Server> {
  return startServer("nats", async (port, folder) => {
    await writeFile(join(folder, "nats.conf"), `listen: "127.0.0.1:${port}"\n${settings}\n`);
    return ["nats-server", "-c", "nats.conf"];
  });
}

export function startRedis(): Promise<Server> {
  return startServer("redis", async (port) => ["redis-server", "--bind", "127.0.0.1", "--port", String(port)]);
}
