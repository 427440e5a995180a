import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chown, mkdir, mkdtemp, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../../tools/servers.js";
import { checkout, eventually } from "./cell.ts";

/** A real server on loopback, with a folder of its own. `start` after `kill` uses the same port and folder. */
export type Server = {
  url: string;
  port: number;
  folder: string;
  start(): Promise<void>;
  /** SIGSTOP freezes it and SIGCONT thaws it. With any other signal this waits for its end. */
  kill(signal?: NodeJS.Signals): Promise<void>;
  /** Ends it and removes its folder. */
  stop(): Promise<void>;
};

const run = promisify(execFile);

export function programPath(
  name: "nats-server" | "redis-server" | "postgres" | "grpcurl" | "prometheus" | "promtool",
): string {
  const path = findProgram(name);
  if (!path) throw new Error(`${name} is not installed. Run \`node tools/servers.js\`.`);
  return path;
}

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

type Habits = {
  user?: { uid: number; gid: number } | undefined;
  /** What it prints once it serves, if it listens before that. */
  ready?: string;
  /** The processes that it has started, which get each signal too. */
  childrenOf?(pid: number): Promise<number[]>;
  /** Ends it at once, and lets it free what it holds outside its folder. */
  quit?: NodeJS.Signals;
};

async function startServer(
  scheme: string,
  command: (port: number, folder: string) => Promise<string[]>,
  { user, ready = "", childrenOf, quit }: Habits = {},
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
      const started = spawn(program!, args, { cwd: folder, stdio: ["ignore", "pipe", "pipe"], ...user });
      for (const stream of [started.stdout, started.stderr])
        stream.on("data", (text) => (said = (said + text).slice(-4000)));
      child = started;
      await once(started, "spawn");
      await eventually(() => {
        if (started.exitCode !== null) throw new Error(`${program} did not start: ${said}`);
        return said.includes(ready) && accepts(port);
      });
    },
    async kill(signal = "SIGKILL") {
      const running = child;
      if (running?.exitCode !== null || running.signalCode !== null) return;
      const ended = signal === "SIGSTOP" || signal === "SIGCONT" ? undefined : once(running, "exit");
      if (childrenOf && (signal === "SIGKILL" || !ended)) {
        // Stopped, it neither starts nor reaps a child, so the ids stay theirs.
        running.kill("SIGSTOP");
        for (const pid of await childrenOf(running.pid!)) process.kill(pid, signal);
      }
      running.kill(signal);
      await ended;
    },
    async stop() {
      await server.kill("SIGCONT");
      await server.kill(quit);
      await rm(folder, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

/** `settings` is added to its configuration file. */
export function startNats(settings = "jetstream { store_dir: data }"): Promise<Server> {
  return startServer("nats", async (port, folder) => {
    await writeFile(join(folder, "nats.conf"), `listen: "127.0.0.1:${port}"\n${settings}\n`);
    return [programPath("nats-server"), "-c", "nats.conf"];
  });
}

export function startRedis(): Promise<Server> {
  return startServer("redis", async (port) => [
    programPath("redis-server"),
    "--bind",
    "127.0.0.1",
    "--port",
    String(port),
  ]);
}

/** Makes `data` in `folder`. The first is kept for the rest, since a copy takes an eighth of the time. */
async function newCluster(initdb: string, folder: string, user: Habits["user"]): Promise<void> {
  const args = ["-D", "data", "-U", "cloister", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
  const origin = [initdb, (await stat(initdb)).mtimeMs, args, process.getuid?.()].join();
  const kept = join(checkout, ".cache/clusters", hash("sha256", origin).slice(0, 16));
  const copy = (from: string, to: string) => run("cp", ["-Rp", join(from, "data"), to]);
  if (existsSync(kept)) return void (await copy(kept, folder));
  await run(initdb, args, { cwd: folder, ...user });
  await mkdir(dirname(kept), { recursive: true });
  const staged = await mkdtemp(kept);
  await copy(folder, staged);
  // Another process may have been first.
  await rename(staged, kept).catch(() => rm(staged, { recursive: true }));
}

/** Its `url` names a superuser and an empty database. */
export async function startPostgres(): Promise<Server> {
  const postgres = await realpath(programPath("postgres"));
  const idOfNobody = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : undefined;
  const server = await startServer(
    "postgres",
    async (port, folder) => {
      if (user) await chown(folder, user.uid, user.gid);
      await newCluster(join(dirname(postgres), "initdb"), folder, user);
      const settings = ["unix_socket_directories=", "shared_buffers=32MB", "dynamic_shared_memory_type=mmap"];
      return [
        postgres,
        "-D",
        "data",
        "-h",
        "127.0.0.1",
        "-p",
        String(port),
        ...settings.flatMap((each) => ["-c", each]),
      ];
    },
    { user, ready: "ready to accept connections", childrenOf, quit: "SIGQUIT" },
  );
  return Object.assign(server, { url: `postgres://cloister@127.0.0.1:${server.port}/postgres` });
}

async function childrenOf(pid: number): Promise<number[]> {
  const listed = await readFile(`/proc/${pid}/task/${pid}/children`, "utf8").catch(
    async () => (await run("pgrep", ["-P", String(pid)])).stdout,
  );
  return listed.split(/\s+/).filter(Boolean).map(Number);
}

/** Scrapes each HOST:PORT every second. */
export function startPrometheus(targets: string[]): Promise<Server> {
  const job = { job_name: "cloister", scrape_interval: "1s", static_configs: [{ targets }] };
  return startServer(
    "http",
    async (port, folder) => {
      await writeFile(join(folder, "prometheus.yml"), JSON.stringify({ scrape_configs: [job] }));
      return [
        programPath("prometheus"),
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        `--web.listen-address=127.0.0.1:${port}`,
      ];
    },
    { ready: "Server is ready to receive web requests" },
  );
}
