// Loaded before a command, to print what it cost.
import { isMainThread } from "node:worker_threads";

if (isMainThread) process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())));
