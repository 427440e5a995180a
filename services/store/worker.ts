import { type MessagePort, parentPort } from "node:worker_threads";
import { serveStore } from "./serve-store.ts";

serveStore(parentPort as MessagePort);
