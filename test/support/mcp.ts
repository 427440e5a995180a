import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

/** As one file it starts in less than half the time. The rename keeps it whole for other processes. */
function bundled(source: URL): string {
  const path = fileURLToPath(new URL("../../.cache/mcp-server.mjs", import.meta.url));
  const outfile = `${path}.${process.pid}`;
  buildSync({
    entryPoints: [fileURLToPath(source)],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    minifyWhitespace: true,
  });
  renameSync(outfile, path);
  return path;
}

const program = bundled(new URL("./mcp-server.js", import.meta.url));

export type TestTool = {
  name: string;
  description?: string;
  /** Default: any object. */
  inputSchema?: object;
  annotations?: object;
  /** The text of its answer. Default: "done". */
  result?: string;
  /** In place of `result`. */
  content?: object[];
  structuredContent?: object;
  isError?: boolean;
  /** Answers with a JSON-RPC error. */
  error?: { code: number; message: string };
  /** Has its effect, and never answers. */
  hang?: boolean;
  /** The process is killed before or after the effect, which is a line in `calls()`. */
  die?: "before" | "after";
};

export type Behaviour = {
  /** Sends `list_changed` after `set`. */
  notify?: boolean;
  pageSize?: number;
  /** Over HTTP: the bearer token that it requires, and whether it answers with a redirect. */
  key?: string;
  redirect?: boolean;
};

export type TestCall = { tool: string; arguments: Record<string, unknown>; meta?: Record<string, string> };

export type TestEvent = { event: string; pid?: number; cwd?: string; variables?: string[]; capabilities?: object };

/** Sets up mcp-server.js. `entry` goes into `toolServers`, and is `selfHosted`. */
export function mcpServer(name: string, tools: TestTool[], behaviour: Behaviour = {}) {
  const dir = mkdtempSync(join(tmpdir(), "cloister-mcp-"));
  const [file, callsFile, eventsFile] = [join(dir, "server.json"), join(dir, "calls"), join(dir, "events")];
  const linesOf = (path: string) =>
    readFileSync(path, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const stops: (() => Promise<void>)[] = [];
  function set(next: TestTool[], more: Behaviour = {}) {
    writeFileSync(`${file}.new`, JSON.stringify({ ...behaviour, ...more, tools: next, callsFile, eventsFile }));
    renameSync(`${file}.new`, file);
  }
  for (const path of [callsFile, eventsFile]) writeFileSync(path, "");
  set(tools);

  return {
    entry: { name, command: process.execPath, args: [program, file], selfHosted: true },
    set,
    calls: (): TestCall[] => linesOf(callsFile),
    events: (kind: "started" | "initialized" | "cancelled"): TestEvent[] =>
      linesOf(eventsFile).filter(({ event }) => event === kind),
    /** Runs it over HTTP, with an entry to use in place of the other. */
    async listen(port = 0) {
      const child = spawn(process.execPath, [program, file, String(port)], { stdio: ["ignore", "pipe", "ignore"] });
      const exited = once(child, "exit");
      const stop = async () => {
        child.kill("SIGKILL");
        await exited;
      };
      stops.push(stop);
      const url = String(await once(child.stdout, "data")).trim();
      return { entry: { name, url, selfHosted: true }, port: Number(new URL(url).port), stop };
    },
    /** Ends what `listen` started, and removes the files. */
    async close() {
      await Promise.all(stops.map((stop) => stop()));
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
