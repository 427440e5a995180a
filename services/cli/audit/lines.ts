import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import type { Line } from "../../audit/checker.ts";
import { cannotRead, requireText } from "../../config/text-file.ts";

const maxLineMb = 128;

/** A file's lines that are not blank, a page at a time. `-` is standard input. */
export async function* readLines(path: string, unpack = (bytes: Readable): Readable => bytes): AsyncIterable<Line[]> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let [rest, number] = ["", 0];
  const numbered = (texts: string[]): Line[] =>
    texts.map((text) => ({ number: ++number, text: text.trim() })).filter(({ text }) => text !== "");
  try {
    for await (const chunk of unpack(
      path === "-" ? process.stdin : createReadStream(path, { highWaterMark: 2 ** 18 }),
    )) {
      const texts = requireText(decoder.decode(chunk, { stream: true })).split(/\r\n?|\n/);
      texts[0] = rest + texts[0];
      rest = texts.pop() as string;
      if (rest.length > maxLineMb * 2 ** 20) throw new Error(`a line is longer than ${maxLineMb} MB`);
      yield numbered(texts);
    }
    yield numbered([rest + decoder.decode()]);
  } catch (error) {
    throw cannotRead(path, error);
  }
}
