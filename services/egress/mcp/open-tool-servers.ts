import type { KeyObject } from "node:crypto";
import type { Logger } from "pino";
import type { ToolServers } from "../../../cells/tools/servers.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import type { Wakeups } from "../../replicas/wakeups.ts";
import type { Store } from "../../store/store.ts";

export type ToolServerParts = { config: CellConfig; store: Store; logger: Logger; wakeups: Wakeups; logKey: KeyObject };

export async function openToolServers(_parts: ToolServerParts): Promise<ToolServers & { close(): Promise<void> }> {
  return {
    places: new Map(),
    list: async () => [],
    call: async () => ({ status: "not_sent", text: "" }),
    async close(): Promise<void> {},
  };
}
