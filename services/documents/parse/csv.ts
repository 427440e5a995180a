import { parse } from "csv-parse/sync";
import { unreadable } from "./unreadable.ts";

const delimiters = [",", ";", "\t", "|"];

const lenient = {
  relax_column_count: true,
  relax_quotes: true,
  skip_records_with_empty_values: true,
  skip_empty_lines: true,
  record_delimiter: ["\r\n", "\n", "\r"],
};

/** Each row becomes a paragraph that names its columns, as in `item: bolt; price: 3`. */
export function textOfCsv(written: string): string {
  const [hint = "", declared] = /^sep=(.)\r?\n/.exec(written) ?? [];
  const text = written.slice(hint.length);
  const rows = rowsOf(text, declared ?? delimiterOf(text));
  // Titles above the header fill one cell.
  const headerAt = Math.max(
    0,
    rows.slice(0, 20).findIndex((row) => row.filter(Boolean).length > 1 && !row[0]?.startsWith("# ")),
  );
  const [upper = [], lower = []] = rows.slice(headerAt);
  if (isGrouping(upper, lower)) rows.splice(headerAt, 2, joined(upper, lower));
  const header = rows[headerAt] ?? [];
  const plain = (row: string[]): string => row.filter(Boolean).join("; ");
  const named = (row: string[]): string =>
    plain(row.map((value, at) => (value && header[at] ? `${header[at]}: ${value}` : value)));
  // A lone cell may be a banner, which must keep a line of its own.
  const body = rows
    .slice(headerAt + 1)
    .map((row) => (header.length > 1 && plain(row) === row[0] ? row[0] : named(row)));
  const titles = rows.slice(0, body.length > 0 && header.length > 1 ? headerAt : headerAt + 1);
  return [...titles.map(plain), ...body].join("\n\n");
}

/** A row of merged cells above the columns' own names has gaps, and the row below it has none, and no figures. */
function isGrouping(upper: string[], lower: string[]): boolean {
  return lower.some((_, at) => at > 0 && !upper[at]) && lower.every((name) => /^\p{L}/u.test(name));
}

function joined(upper: string[], lower: string[]): string[] {
  return lower.map((name, at) => `${upper.slice(0, at + 1).findLast(Boolean) ?? ""} ${name}`.trim());
}

function rowsOf(text: string, delimiter: string): string[][] {
  try {
    return parse(text, { ...lenient, delimiter }).map((row) => row.map((value) => value.replace(/\s+/g, " ").trim()));
  } catch {
    throw unreadable("The CSV has a quotation mark that is never closed.", "Close it, or name the file .txt.");
  }
}

/** The one that gives the most rows the same width. On a tie it is not the comma, which numbers hold too. */
function delimiterOf(text: string): string {
  const scores = delimiters.map((delimiter) => {
    const widths = parse(text, { ...lenient, delimiter, to: 50, skip_records_with_error: true }).map(
      (row) => row.length,
    );
    return Math.max(0, ...widths.map((width) => (width > 1 ? widths.filter((other) => other === width).length : 0)));
  });
  const best = Math.max(...scores);
  return best > 0 ? (delimiters[scores.lastIndexOf(best)] as string) : ",";
}
