import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { createBirpc } from "birpc";
import { Checker } from "./checker.ts";

const port = parentPort as MessagePort;

createBirpc(new Checker(workerData), {
  bind: "functions",
  post: (data: { e?: Error }) => port.postMessage(data.e ? { ...data, e: new Error(data.e.message) } : data),
  on: (receive) => port.on("message", receive),
});
