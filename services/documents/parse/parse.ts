import { isUtf8 } from "node:buffer";
import { type Format, formatOfName, limits } from "../../../cells/documents/limits.ts";
import { type Piece, passagesOf } from "../../../cells/documents/passages.ts";
import { Fault } from "../../../cells/turn/notice.ts";
import { tooMuch, unreadable } from "./unreadable.ts";

export type Parsed = { format: Format; pieces: Piece[] };

const asUtf8 = "Save it as UTF-8, or send a PDF or DOCX.";

export async function parse(name: string, bytes: Buffer): Promise<Parsed> {
  const format = formatOf(name, bytes);
  const pages = await pagesOf(format, bytes).catch((error: unknown) => {
    // A library's message may quote the file.
    throw error instanceof Fault ? error : unreadable(`The file is damaged, or is no ${format.toUpperCase()}.`);
  });
  if (pages.reduce((sum, { length }) => sum + length, 0) > limits.characters)
    throw tooMuch(`The file holds more than ${limits.characters} characters.`);
  const pieces = pages.flatMap((page, at) =>
    passagesOf(page).map((text): Piece => (format === "pdf" ? { text, page: at + 1 } : { text })),
  );
  if (pieces.length > limits.passages) throw tooMuch(`The file holds more than ${limits.passages} passages.`);
  if (pieces.length > 0) return { format, pieces };
  throw format === "pdf"
    ? unreadable("The PDF holds no text. It may be a scan.", "Run it through text recognition (OCR) first.")
    : unreadable("The file holds no text.", "Send the file as the request's body.");
}

function formatOf(name: string, bytes: Buffer): Format {
  const head = bytes.toString("latin1", 0, 1024);
  const named = formatOfName(name);
  if (/^(\xef\xbb\xbf)?\s*%PDF-\d/.test(head)) return "pdf";
  if (head.startsWith("PK\x03\x04")) return "docx";
  if (head.startsWith("\xd0\xcf\x11\xe0"))
    throw unreadable("This is an old or encrypted Office file.", "Save it as DOCX or PDF, without a password.");
  if (head.startsWith("{\\rtf")) throw unreadable("This is an RTF file.", "Save it as DOCX or PDF.");
  if (/^(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)[\s>]/i.test(head)) return "html";
  return named ?? "text";
}

/** Each format's library is loaded when it is first needed. */
async function pagesOf(format: Format, bytes: Buffer): Promise<string[]> {
  switch (format) {
    case "pdf":
      return (await import("./pdf.ts")).pagesOfPdf(bytes);
    case "docx":
      return [await (await import("./docx.ts")).textOfDocx(bytes)];
    case "html": {
      const declared = /<meta[^>]+charset=["']?([\w-]+)/i.exec(bytes.toString("latin1", 0, 1024))?.[1];
      return [(await import("./html.ts")).textOfHtml(decoded(bytes, isUtf8(bytes) ? undefined : declared))];
    }
    case "csv":
      return [(await import("./csv.ts")).textOfCsv(decoded(bytes))];
    case "markdown":
    case "text":
      return [decoded(bytes)];
  }
}

function decoded(bytes: Buffer, declared = "utf-8"): string {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? declared;
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return text;
  } catch {
    throw unreadable("The file is neither UTF-8 text (plain, Markdown, HTML or CSV) nor PDF nor DOCX.", asUtf8);
  }
  throw unreadable("The file holds NUL bytes, so it is binary, or UTF-16 without a byte order mark.", asUtf8);
}
