import type { Logger } from "pino";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Library } from "../../cells/workspace/library.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import type { Store } from "../store/store.ts";

export type LibraryParts = { config: CellConfig; cell: Cell; store: Store; logger: Logger };

export type Documents = Library & { close(): Promise<void> };

export async function openLibrary(_parts: LibraryParts): Promise<Documents> {
  const none = async (): Promise<never[]> => [];
  return {
    search: none,
    relevant: none,
    read: async () => undefined,
    readable: async () => new Map(),
    async close(): Promise<void> {},
  };
}
