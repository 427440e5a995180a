import { generateKeyPairSync } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import type { Cleared } from "../../cells/guard/cleared.ts";
import type { ToolRequest } from "../../cells/tools/servers.ts";
import { parseConfig } from "../../services/config/load.ts";
import { openToolServers } from "../../services/egress/mcp/open-tool-servers.ts";
import { localWakeups } from "../../services/replicas/wakeups.ts";
import { Log } from "../../services/store/log.ts";
import { sqlStore } from "../../services/store/sql-store.ts";
import { openSqlite } from "../../services/store/sqlite.ts";
import type { Store } from "../../services/store/store.ts";
import { type Behaviour, mcpServer, type TestTool } from "./mcp.ts";

const logKey = generateKeyPairSync("ed25519").privateKey;
const closers: (() => Promise<void>)[] = [];
export const never = new AbortController().signal;

export async function closeAll() {
  for (const close of closers.splice(0).reverse()) await close();
}

export function serverOf(tools: TestTool[], behaviour: Behaviour = {}) {
  const server = mcpServer("mail", tools, behaviour);
  closers.push(server.close);
  return server;
}

export function configOf(toolServers: object[], more: { cell?: object; providers?: object[] } = {}) {
  const cell = { id: "eu-1", tier: "sovereign", region: "eu/de", clearance: "secret", ...more.cell };
  return parseConfig(join(tmpdir(), "cell.yaml"), JSON.stringify({ ...more, cell, toolServers }));
}

async function newStore(): Promise<Store> {
  const folder = await mkdtemp(join(tmpdir(), "cloister-"));
  closers.push(() => rm(folder, { recursive: true }));
  const [db, log] = [await openSqlite(join(folder, "cell.db")), new Log("eu-1", logKey)];
  await log.claim(db);
  closers.push(() => db.destroy());
  return sqlStore(db, log);
}

/** The tool servers of one process, without the rest of a cell. */
export async function doorTo(entries: object[], options: { cell?: object; store?: Store } = {}) {
  const store = options.store ?? (await newStore());
  const logged: string[] = [];
  const logger = pino({}, { write: (line) => void logged.push(line) });
  const config = configOf(entries, { cell: options.cell ?? {} });
  const servers = await openToolServers({ config, store, logger, logKey: () => logKey, wakeups: localWakeups() });
  closers.push(servers.close);
  const list = () => servers.list("mail", never);

  async function call(name: string, text = "{}", more: { digest?: string; signal?: AbortSignal } = {}) {
    const digest = more.digest ?? (await list()).find((tool) => tool.name === name)?.digest ?? "";
    const principal = { id: "p1", user: "anna", workspace: "legal" };
    const caller = { principal, label: "internal", receipt: "eu-1.r1", signal: more.signal ?? never };
    return servers.call({ name, digest, arguments: text } as Cleared<ToolRequest>, caller);
  }
  return { servers, store, logged, list, call, names: async () => (await list()).map(({ name }) => name) };
}
