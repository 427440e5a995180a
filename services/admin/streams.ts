import { once } from "node:events";
import type { DescMethod } from "@bufbuild/protobuf";
import type { Server, ServerDuplexStream } from "@grpc/grpc-js";
import { Fault, notice, noticeOf } from "../../cells/turn/notice.ts";
import { statusOf } from "./status.ts";

export type Stream = ServerDuplexStream<Buffer, Uint8Array>;

const requestTimeoutMs = 60_000;

export const pathOf = ({ parent, name }: DescMethod): string => `/${parent.typeName}/${name}`;

/**
 * Serves any method as a two-way stream of bytes, which is the same on the wire. Unlike a unary handler, it then runs
 * before the request is read, and can turn a stranger away first.
 */
export function serveMethod(
  server: Server,
  method: DescMethod,
  answer: (stream: Stream, gone: AbortSignal) => AsyncIterable<Uint8Array>,
): void {
  const handle = async (stream: Stream): Promise<void> => {
    const gone = goneSignal(stream);
    try {
      for await (const bytes of answer(stream, gone)) {
        if (!stream.write(bytes)) await once(stream, "drain", { signal: gone });
      }
      stream.end();
    } catch (error) {
      fail(stream, error);
    }
  };
  const toBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  server.register(pathOf(method), handle, toBuffer, (bytes: Buffer) => bytes, "bidi");
}

/** Aborts when the call has ended, however it did. */
export function goneSignal(stream: Stream): AbortSignal {
  const gone = new AbortController();
  for (const event of ["cancelled", "close", "finish"]) stream.once(event, () => gone.abort());
  return gone.signal;
}

export function fail(stream: Stream, error: unknown): void {
  if (!stream.destroyed && !stream.writableEnded) stream.emit("error", statusOf(noticeOf(error)));
}

export function keyOf({ metadata }: Stream): string {
  return /^Bearer +(\S+)$/i.exec(String(metadata.get("authorization")[0] ?? ""))?.[1] ?? "";
}

export async function readRequest(stream: Stream, signal: AbortSignal): Promise<Uint8Array> {
  signal.throwIfAborted();
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Uint8Array>((resolve, reject) => {
    const missing = (): void => reject(new Fault(notice("invalid_request", "The call sent no request.")));
    timer = setTimeout(missing, requestTimeoutMs);
    signal.addEventListener("abort", () => reject(signal.reason));
    stream.once("end", missing).once("data", (bytes: Buffer) => {
      stream.pause();
      resolve(bytes);
    });
  }).finally(() => clearTimeout(timer));
}
