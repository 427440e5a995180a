import { type MessagePort, parentPort } from "node:worker_threads";
import { createBirpc } from "birpc";
import { Log } from "./log.ts";
import { sqlStore } from "./sql-store.ts";
import { openSqlite } from "./sqlite.ts";
import type { StoreOptions } from "./store.ts";

const port = parentPort as MessagePort;

const functions = {
  async open({ file, cell, logKey }: StoreOptions): Promise<void> {
    const db = await openSqlite(file);
    const log = new Log(cell, logKey);
    await log.claim(db);
    Object.assign(functions, sqlStore(db, log));
  },
};

createBirpc(functions, {
  // The driver's errors are not real `Error`s, and would lose their message between threads.
  post: (data: { e?: Error }) => port.postMessage(data.e ? { ...data, e: new Error(data.e.message) } : data),
  on: (receive) => port.on("message", receive),
});
