import { inflateRawSync } from "node:zlib";
import { limits } from "../../../cells/documents/limits.ts";
import { tooMuch } from "./unreadable.ts";

/** Unpacks each file of a ZIP archive in turn, within one limit for all. The sizes that it declares are not trusted. */
export function* unzipped(zip: Buffer): Generator<[name: string, content: Buffer]> {
  let room = limits.unzippedMb * 2 ** 20;
  const end = zip.lastIndexOf("PK\x05\x06", undefined, "latin1");
  if (end < 0) throw new Error("The archive has no directory.");
  for (let at = zip.readUInt32LE(end + 16); zip.readUInt32LE(at) === 0x02014b50; ) {
    const [nameLength, header] = [zip.readUInt16LE(at + 28), zip.readUInt32LE(at + 42)];
    const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
    const packed = zip.subarray(start, start + zip.readUInt32LE(at + 20));
    const content = zip.readUInt16LE(at + 10) === 0 ? packed : inflated(packed, room);
    if (!content || content.length >= room) throw tooMuch(`The file unpacks to more than ${limits.unzippedMb} MB.`);
    room -= content.length;
    yield [zip.toString("utf8", at + 46, at + 46 + nameLength), content];
    at += 46 + nameLength + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
}

function inflated(packed: Buffer, maxOutputLength: number): Buffer | undefined {
  try {
    return inflateRawSync(packed, { maxOutputLength });
  } catch (error) {
    if ((error as { code?: string }).code === "ERR_BUFFER_TOO_LARGE") return undefined;
    throw error;
  }
}
