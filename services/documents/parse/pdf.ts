import { getDocumentProxy } from "unpdf";
import { limits } from "../../../cells/documents/limits.ts";
import { tooMuch, unreadable } from "./unreadable.ts";

type Line = { text: string; y: number; size: number };

type Item = { str: string; hasEOL: boolean; transform: number[]; height: number };

export async function pagesOfPdf(bytes: Buffer): Promise<string[]> {
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }).catch((error: Error) => {
    throw error.name === "PasswordException"
      ? unreadable("The PDF is encrypted.", "Save it without a password.")
      : error;
  });
  try {
    if (pdf.numPages > limits.pages) throw tooMuch(`The PDF has more than ${limits.pages} pages.`);
    const pages: string[] = [];
    for (let number = 1; number <= pdf.numPages; number++) {
      const page = await pdf.getPage(number);
      const { items } = await page.getTextContent();
      pages.push(paragraphsOf(linesOf(items.filter((item) => "str" in item))));
      page.cleanup();
    }
    return pages;
  } finally {
    await pdf.destroy();
  }
}

function linesOf(items: Item[]): Line[] {
  const lines: Line[] = [];
  let open: Line | undefined;
  for (const { str, hasEOL, transform, height } of items) {
    if (open) open.text += str;
    else if (str.trim()) {
      open = { text: str, y: transform[5] ?? 0, size: height };
      lines.push(open);
    }
    if (hasEOL) open = undefined;
  }
  return lines;
}

/** A PDF has no paragraphs, only lines that stand further apart than the page's usual ones. */
function paragraphsOf(lines: Line[]): string {
  const gaps = lines.map(({ y }, at) => (lines[at - 1]?.y ?? y) - y);
  const steps = gaps.filter((gap) => gap > 1).sort((one, other) => one - other);
  const usual = steps[steps.length >> 2] ?? 0;
  return lines
    .map(({ text, size }, at) => {
      const gap = gaps[at] as number;
      return `${gap > Math.min(1.25 * usual, 2.5 * size) || gap < -size ? "\n\n" : "\n"}${text}`;
    })
    .join("")
    .replace(/(?<=\p{Ll})[-\u00ad\u2010]\n(?=\p{Ll})/gu, "");
}
