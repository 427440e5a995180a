import { compilePolicy } from "../../cells/policy/policy.ts";
import type { CatalogEntry } from "../../cells/turn/ports.ts";
import type { Reader } from "../../cells/workspace/library.ts";
import { compose } from "../../services/compose.ts";
import { loadConfig, loadPolicy } from "../../services/config/load.ts";
import { startGateway } from "../../services/gateway/gateway.ts";
import { type CellSetup, writeCell } from "./cell.ts";
import { catalogOf } from "./scripted.ts";
import { startPostgres, startRedis } from "./servers.ts";

/** Both servers, and the part of cell.yaml that names them. */
export async function startStores() {
  const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  const env = {
    LIBRARY_POSTGRES: `postgres://cloister@127.0.0.1:${postgres.port}/postgres`,
    LIBRARY_REDIS: `redis://127.0.0.1:${redis.port}`,
  };
  Object.assign(process.env, env);
  const store = { postgresEnv: "LIBRARY_POSTGRES", redisEnv: "LIBRARY_REDIS" };
  return { store, url: env.LIBRARY_POSTGRES, stop: () => Promise.all([postgres.stop(), redis.stop()]) };
}

/** The real gateway, library and store in this process. A user is `NAME` of the workspace `legal`, or `NAME@WORKSPACE`. */
export async function startLibrary(setup: CellSetup = {}) {
  const folder = await writeCell({ ...setup, cell: { logLevel: "error", ...setup.cell } });
  const config = await loadConfig(folder.config);
  const { get, close } = compose(config);
  const [cell, store, documents] = [await get("cell"), await get("store"), await get("documents")];
  const gateway = await startGateway(config.http, await get("gateway"));
  folder.url = gateway.url;
  const keys = new Map<string, Promise<string>>();
  const whoOf = (name: string) => ({ user: name.split("@")[0]!, workspace: name.split("@")[1] ?? "legal" });
  const keyOf = (name: string) => {
    if (!keys.has(name))
      keys.set(
        name,
        get("keys").then((all) => all.create(whoOf(name))),
      );
    return keys.get(name)!;
  };
  async function call(name: string, method: string, path: string, body?: string | Uint8Array) {
    const headers = { authorization: `Bearer ${await keyOf(name)}` };
    const response = await fetch(gateway.url + path, { method, headers, body: body ?? null });
    return { status: response.status, ...JSON.parse(await response.text()) };
  }
  return {
    folder,
    store,
    documents,
    keyOf,
    call,
    put: (name: string, path: string, body: string | Uint8Array) => call(name, "PUT", `/v1/documents/${path}`, body),
    async search(name: string, query: string): Promise<{ document: string; text: string; page?: number }[]> {
      return (await call(name, "GET", `/v1/search?q=${encodeURIComponent(query)}`)).results;
    },
    async reader(name: string): Promise<Reader> {
      const { user, workspace } = whoOf(name);
      const label = cell.policy().workspaces.get(workspace)!.floor;
      return {
        principal: await store.principalOf(workspace, user),
        key: null,
        label,
        signal: new AbortController().signal,
      };
    },
    async setPolicy(policy: Record<string, unknown>) {
      await folder.writePolicy(policy);
      const compiled = compilePolicy(await loadPolicy(config));
      cell.policy = () => compiled;
    },
    setModels(entries: CatalogEntry[]) {
      cell.catalog = catalogOf(entries);
    },
    async close(keepFolder = false) {
      await gateway.close(new AbortController().signal);
      await close();
      if (!keepFolder) await folder.stop();
    },
  };
}

export type TestLibrary = Awaited<ReturnType<typeof startLibrary>>;
