import { createHash, createPrivateKey, sign } from "node:crypto";
import { pipeline, Readable } from "node:stream";
import { createGzip } from "node:zlib";
import { version } from "../config/version.ts";
import { backupType, type Header, maxLineMb, packed, signedText } from "./format.ts";
import type { Snapshot } from "./snapshot.ts";

const chunkChars = 2 ** 16;

export function headerOf(cell: string, { migrations, head }: Snapshot, keys: Header["keys"]): Header {
  const log = { leaves: head.size, logKey: head.verifier_key };
  return { type: backupType, cell, version, migrations, takenAtMs: Date.now(), ...log, keys };
}

/** A backup's bytes, read from the store only as fast as they are taken. `pem` is the log's key. */
export function bytesOf(header: Header, snapshot: Snapshot, pem: string): Readable {
  const text = Readable.from(signed(linesOf(header, snapshot), pem), { objectMode: false });
  return pipeline(text, createGzip({ level: 3, chunkSize: chunkChars }), () => {});
}

async function* linesOf(header: Header, snapshot: Snapshot): AsyncIterable<string> {
  yield JSON.stringify(header);
  for (const table of snapshot.tables) {
    let begun = false;
    for await (const row of snapshot.rowsOf(table)) {
      if (!begun) yield JSON.stringify({ table, columns: Object.keys(row) });
      begun = true;
      const line = JSON.stringify(Object.values(row).map(packed));
      if (line.length > maxLineMb * 2 ** 20) throw new Error(`A row of ${table} is larger than ${maxLineMb} MB.`);
      yield line;
    }
  }
}

async function* signed(lines: AsyncIterable<string>, pem: string): AsyncIterable<Buffer> {
  const digest = createHash("sha256");
  let text = "";
  for await (const line of lines) {
    text += `${line}\n`;
    if (text.length < chunkChars) continue;
    const chunk = Buffer.from(text);
    digest.update(chunk);
    yield chunk;
    text = "";
  }
  const sha256 = digest.update(text).digest("hex");
  const signature = sign(null, signedText(sha256), createPrivateKey(pem)).toString("base64");
  yield Buffer.from(`${text}${JSON.stringify({ sha256, signature })}\n`);
}
