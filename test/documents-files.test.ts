import { deflateRawSync } from "node:zlib";
import { PDFDocument } from "pdf-lib";
import { afterAll, describe, expect, it } from "vitest";
import { limits } from "../cells/documents/limits.ts";
import { passagesOf } from "../cells/documents/passages.ts";
import { parse } from "../services/documents/parse/parse.ts";
import { Parser } from "../services/documents/parse/parser.ts";
import { docxOf, pdfOf } from "./support/documents.ts";

const textOf = async (name: string, file: string | Buffer) =>
  (await parse(name, Buffer.from(file))).pieces.map(({ text }) => text).join("\n\n");

const long = (word: string) => `${word} opens a paragraph. ${"More words follow in it. ".repeat(8)}`.trim();

function zipOf(name: string, content: Buffer) {
  const packed = deflateRawSync(content, { level: 1 });
  const [local, entry, end] = [Buffer.alloc(30), Buffer.alloc(46), Buffer.alloc(22)];
  local.writeUInt32LE(0x04034b50);
  entry.writeUInt32LE(0x02014b50);
  entry.writeUInt16LE(8, 10);
  entry.writeUInt32LE(packed.length, 20);
  entry.writeUInt16LE(name.length, 28);
  end.writeUInt32LE(0x06054b50);
  end.writeUInt32LE(30 + packed.length, 16);
  return Buffer.concat([local, packed, entry, Buffer.from(name), end]);
}

describe("reading files", () => {
  it("follows paragraphs, keeps a heading with its text, and cuts at sentences", () => {
    expect(passagesOf(`# Title\r\n \r\n${long("One")}\r\n\r\n${long("Two")}`)).toEqual([
      `# Title\n\n${long("One")}`,
      long("Two"),
    ]);
    const whole = "A sentence stands here. ".repeat(100).trim();
    expect(passagesOf(whole).map(({ length }) => length)).toEqual([1199, 1199]);
    const emoji = `x${"😀".repeat(2000)}`;
    expect(
      passagesOf(emoji)
        .filter((text) => !/\p{Surrogate}/u.test(text))
        .join(""),
    ).toBe(emoji);
  });

  it("reads a PDF's paragraphs and pages, whatever its name", async () => {
    const { format, pieces } = await parse("a.txt", await pdfOf([`${long("One")}\n\n${long("Two")}`, "", "Three"]));
    expect([format, ...pieces.map(({ text, page }) => [text.replaceAll("\n", " "), page])]).toEqual([
      "pdf",
      [long("One"), 1],
      [long("Two"), 1],
      ["Three", 3],
    ]);
  });

  it("reads DOCX with its header, HTML without its scripts, and UTF-16", async () => {
    expect(await textOf("a", await docxOf(["R&D <costs>", "Two"], "A & B"))).toBe("R&D <costs>\n\nTwo\n\nA & B");
    const html = "<!DOCTYPE html><h1>Fees</h1><script>x()</script><table><tr><td>a<td>b<tr><td>c<td>&euro;</table>";
    expect(await textOf("page", html)).toBe("Fees\n\na | b\nc | €");
    expect(await textOf("a.txt", Buffer.from("\ufeffGrüße", "utf16le"))).toBe("Grüße");
  });

  it.each([
    'item,price\nbolt,"1,5"\n',
    "\ufeffitem;price\r\n;\r\nbolt;1,5\r\n",
    "sep=|\nitem|price\nbolt|1,5",
    "item\tprice\rbolt\t1,5",
  ])("keeps the header with each row of %j", async (csv) => {
    expect(await textOf("a.csv", csv)).toBe("item: bolt; price: 1,5");
  });

  it("reads a header of two rows, and drops a terminal's colours", async () => {
    const csv = "Part,Cost,\nname,net,gross\n\u001b[32mbolt\u001b[0m,1,2";
    expect(await textOf("a.csv", csv)).toBe("Part name: bolt; Cost net: 1; Cost gross: 2");
  });

  it("says why it refuses a file", async () => {
    const locked = await PDFDocument.load(await pdfOf(["Text"]));
    const bytes = (text: string) => `<${text.repeat(32)}>`;
    const encrypt = `/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${bytes("11")} /U ${bytes("22")} >> /ID [<33> <33>]`;
    const plain = Buffer.from(await locked.save({ useObjectStreams: false })).toString("latin1");
    const cases: [string, string | Buffer, RegExp][] = [
      ["a.pdf", Buffer.from(plain.replace("trailer\n<<", `trailer\n<< ${encrypt}`), "latin1"), /encrypted/],
      ["a.pdf", await pdfOf([""]), /no text. It may be a scan/],
      ["a.pdf", "Not found", /damaged, or is no PDF/],
      ["a.docx", (await docxOf(["Text"])).subarray(0, 500), /damaged, or is no DOCX/],
      ["a.xlsx", zipOf("xl/workbook.xml", Buffer.from("<x/>")), /spreadsheet/],
      ["a.docx", zipOf("word/document.xml", Buffer.alloc(limits.unzippedMb * 2 ** 20 + 1)), /unpacks to more than/],
      ["a.png", Buffer.from("89504e470d0a1a0a0000", "hex"), /neither UTF-8 text/],
      ["a.csv", 'a,b\n"open,1\n', /never closed/],
      ["a.txt", " \n", /no text/],
      ["a.txt", "x".repeat(limits.characters + 1), /more than 4000000 characters/],
    ];
    for (const [name, file, reason] of cases) await expect(textOf(name, file)).rejects.toThrow(reason);
  });
});

describe("the parser's thread", () => {
  const own = { parseSeconds: 60, parseMemoryMb: 768, parseQueue: 2 };
  const parser = new Parser(own);
  const job = { name: "a.txt", bytes: Buffer.from("text") };
  const { signal } = new AbortController();
  afterAll(() => parser.close());

  it("refuses beyond its queue, is ended when it takes too long, and starts again", async () => {
    const outcomes = await Promise.allSettled([1, 2, 3].map(() => parser.parse(job, signal)));
    expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "rejected"]);
    own.parseSeconds = 0;
    const heavy = { name: "a.html", bytes: Buffer.from("<p>text</p>".repeat(500_000)) };
    await expect(parser.parse(heavy, signal)).rejects.toThrow(/more than 0 seconds/);
    own.parseSeconds = 60;
    own.parseMemoryMb = 24;
    await expect(parser.parse(heavy, signal)).rejects.toThrow(/more than 24 MB of memory/);
    own.parseMemoryMb = 768;
    expect((await parser.parse(job, signal)).pieces).toEqual([{ text: "text" }]);
  });
});
