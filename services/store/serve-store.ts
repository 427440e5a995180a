import type { MessagePort } from "node:worker_threads";
import { createBirpc } from "birpc";
import { readLogKeys } from "../keys/log-key-files.ts";
import { Log } from "./log.ts";
import { sqlStore } from "./sql-store.ts";
import { openSqlite } from "./sqlite.ts";
import type { StoreOptions } from "./store.ts";

/** Answers the calls of `openStore` that come through `port`. */
export function serveStore(port: MessagePort): void {
  const functions = {
    async open(options: StoreOptions): Promise<void> {
      const db =
        "file" in options
          ? await openSqlite(options.file)
          : await (await import("./postgres.ts")).openPostgres(options.postgres);
      const log = new Log(options.cell, options.logKey, () => (options.keys ? readLogKeys(options.keys) : []));
      await log.claim(db);
      Object.assign(functions, sqlStore(db, log, "file" in options ? "sqlite" : "postgres"));
    },
  };

  createBirpc(functions, {
    // The driver's errors are not real `Error`s, and would lose their message between threads.
    post: (data: { e?: Error }) =>
      port.postMessage(data.e ? { ...data, e: new Error(data.e.message, { cause: data.e.cause }) } : data),
    on: (receive) => port.on("message", receive),
  });
}
