import mammoth from "mammoth";
import { textOfHtml } from "./html.ts";
import { unreadable } from "./unreadable.ts";
import { unzipped } from "./zip.ts";

const withoutImages = { convertImage: mammoth.images.imgElement(async () => ({ src: "" })) };

export async function textOfDocx(bytes: Buffer): Promise<string> {
  const margins = new Set<string>();
  let isWord = false;
  for (const [name, content] of unzipped(bytes)) {
    isWord ||= name.startsWith("word/");
    // mammoth leaves out headers and footers, which is where a document's marking stands.
    if (/^word\/(header|footer)\d*\.xml$/.test(name)) margins.add(textOfMargin(content.toString()));
  }
  if (!isWord) throw unreadable("This is a ZIP archive, a spreadsheet or a presentation, and no DOCX.");
  const { value } = await mammoth.convertToHtml({ buffer: bytes }, withoutImages);
  return [textOfHtml(value), ...margins].join("\n\n");
}

function textOfMargin(xml: string): string {
  const parts = xml.matchAll(/<w:t(?: [^<>]*)?>([^<]*)|<\/w:p>|<w:(?:br|tab|ptab)\b/g);
  return textOfHtml(Array.from(parts, ([, text]) => text ?? "<br>").join(""));
}
