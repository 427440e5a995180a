import { type MessagePort, parentPort } from "node:worker_threads";
import { type Notice, noticeOf } from "../../../cells/turn/notice.ts";
import { type Parsed, parse } from "./parse.ts";

export type Job = { name: string; bytes: Uint8Array };

export type Outcome = Parsed | { notice: Notice };

const port = parentPort as MessagePort;

port.on("message", async ({ name, bytes }: Job) => {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  port.postMessage(
    (await parse(name, file).catch((error: unknown) => ({ notice: noticeOf(error) }))) satisfies Outcome,
  );
});
