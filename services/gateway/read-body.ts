import type { IncomingMessage } from "node:http";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { invalid } from "./json-body.ts";

/** `hold` is told of bytes as they arrive, and throws to refuse them. */
export function readBody(request: IncomingMessage, maxBytes: number, hold: (bytes: number) => void): Promise<Buffer> {
  const { "content-encoding": encoding = "identity", "content-length": length } = request.headers;
  return new Promise((resolve, reject) => {
    if (encoding !== "identity") throw invalid("The body must not be compressed.", "content-encoding");
    if (Number(length) > maxBytes) throw tooLarge(maxBytes);
    const cutOff = (): void => (request.complete ? undefined : reject(invalid("The body did not arrive whole.")));
    if (request.destroyed) throw invalid("The body did not arrive whole.");
    const chunks: Buffer[] = [];
    let bytes = 0;
    const take = (chunk: Buffer): void => {
      try {
        bytes += chunk.length;
        if (bytes > maxBytes) throw tooLarge(maxBytes);
        hold(chunk.length);
        chunks.push(chunk);
      } catch (error) {
        // The rest still flows and is dropped, since a client that is still sending would miss the answer.
        request.off("data", take);
        chunks.length = 0;
        reject(error);
      }
    };
    request.on("data", take).on("error", cutOff).on("close", cutOff);
    request.on("end", () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks.splice(0))));
  });
}

export function tooLarge(maxBytes: number): Fault {
  return new Fault(notice("too_large", `The body is larger than ${maxBytes / 2 ** 20} MB.`));
}
