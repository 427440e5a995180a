import type { Span } from "../kinds.ts";
import { groupsAt } from "./characters.ts";
import { cueBefore } from "./cues.ts";
import { scan } from "./scan.ts";

/** A line of short names with one delimiter between them, as CSV and Markdown tables begin. */
const header = /(?:\| )?[^\n,;|\t]{0,32}([,;|\t])(?:[^\n,;|\t]{0,32}\1){0,80}[^\n,;|\t]{0,32}\n/y;
/** Data, or code: indented, or with a comma or a semicolon at its end. */
const notAHeader = /\d\d|^\s+[^\s|]|[,;]\s*$/;
const maxCellLength = 64;

/** Values whose only cue is the name of their column. Each cell is read as if that name were its label. */
export function scanTables(text: string): Span[] {
  const spans: Span[] = [];
  let table: { delimiter: string; labels: string[] } | undefined;
  for (let start = 0, end = text.indexOf("\n"); end >= 0 && start < text.length; ) {
    const cells = table ? cellsOf(text.slice(start, end), table.delimiter) : [];
    if (table && cells.length === table.labels.length) scanRow(cells, table.labels, start, spans);
    else table = tableAt(text, start);
    start = end + 1;
    end = text.indexOf("\n", start);
    if (end < 0) end = text.length;
  }
  return spans;
}

function tableAt(text: string, start: number): { delimiter: string; labels: string[] } | undefined {
  const [line, delimiter] = groupsAt(header, text, start) ?? [];
  if (!line || !delimiter || notAHeader.test(line)) return undefined;
  const labels = cellsOf(line, delimiter)
    .map((name) => `${name.trim()}: `)
    .map((label) => (cueBefore(label, label.length) || /passw|secret|token|key/i.test(label) ? label : ""));
  return labels.some((label) => label !== "") ? { delimiter, labels } : undefined;
}

function scanRow(cells: string[], labels: string[], rowStart: number, spans: Span[]): void {
  let cellStart = rowStart;
  cells.forEach((cell, column) => {
    const label = labels[column];
    // Words alone are passed over: the line may be code that only looks like a row.
    if (label && cell.length <= maxCellLength && /\d/.test(cell)) {
      const shift = cellStart - label.length;
      for (const { start, end, type } of scan(label + cell)) {
        if (start >= label.length) spans.push({ start: start + shift, end: end + shift, type });
      }
    }
    cellStart += cell.length + 1;
  });
}

/** The cells as written, quotes and all, so that their lengths add up to offsets. */
function cellsOf(line: string, delimiter: string): string[] {
  const cells: string[] = [];
  let start = 0;
  let quoted = false;
  for (let at = 0; at < line.length; at++) {
    if (line[at] === '"') quoted = !quoted;
    else if (line[at] === delimiter && !quoted) {
      cells.push(line.slice(start, at));
      start = at + 1;
    }
  }
  cells.push(line.slice(start));
  return cells;
}
