import { Document, Header, Packer, Paragraph } from "docx";
import { PDFDocument, StandardFonts } from "pdf-lib";

/** Lines are wrapped, and a blank line parts paragraphs. */
export async function pdfOf(pages: string[]): Promise<Buffer> {
  const pdf = await PDFDocument.create();
  const font = await pdf.embedFont(StandardFonts.Helvetica);
  for (const text of pages) {
    const page = pdf.addPage();
    const lines = text.split("\n").flatMap((line) => line.match(/\S.{0,89}(?=\s|$)|\S+/g) ?? [""]);
    for (const [at, line] of lines.entries()) page.drawText(line, { font, size: 10, x: 50, y: 790 - 13 * at });
  }
  return Buffer.from(await pdf.save());
}

export function docxOf(paragraphs: string[], header?: string): Promise<Buffer> {
  const headers = header ? { default: new Header({ children: [new Paragraph(header)] }) } : {};
  const children = paragraphs.map((text) => new Paragraph(text));
  return Packer.toBuffer(new Document({ sections: [{ headers, children }] }));
}
