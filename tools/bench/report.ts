import { cpus } from "node:os";

const headings = {
  row: "Row",
  target: "Target",
  perSecond: "A second",
  medianMs: "Median ms",
  p99Ms: "p99 ms",
  cpuMs: "CPU ms each",
  peakMb: "Peak MB",
  ratio: "Cloister's ratio",
  ofFastestDialect: "Of its fastest dialect",
  addedMs: "Added ms",
  open: "Open at once",
  failed: "Failed",
  minute: "Minute",
  cores: "Cores used",
  cellMb: "Cell MB",
  treeMb: "With children, MB",
  descriptors: "Descriptors",
  threads: "Threads",
  children: "Children",
  errors: "Errors",
  measure: "Measure",
  second: "Second quarter",
  last: "Last quarter",
  allowed: "Allowed",
  capacity: "Capacity a second",
  offered: "Offered a second",
  goodput: "Answered a second",
  recoverySeconds: "Seconds to recover",
  who: "Workspace",
  outcome: "Outcome",
  count: "Count",
};

export type Column = keyof typeof headings;
export type Line = { [Name in Column]?: string | number };
export type Table = { title: string; lines: Line[] };

export const machine = `${cpus().length} cores of ${cpus()[0]?.model}, Node.js ${process.versions.node}`;

function shown(value: string | number | undefined): string {
  if (typeof value === "string") return value.replace(/[\p{C}|\s]+/gu, " ");
  if (value === undefined || !Number.isFinite(value)) return "";
  return Number.isInteger(value) || value >= 100 ? Math.round(value).toLocaleString("en") : value.toFixed(2);
}

const bars = (cells: string[]): string => `| ${cells.join(" | ")} |`;

export function headOf(columns: Column[]): string {
  return `${bars(columns.map((column) => headings[column]))}\n|${"---|".repeat(columns.length)}`;
}

export function rowOf(columns: Column[], line: Line): string {
  return bars(columns.map((column) => shown(line[column])));
}

/** Markdown, with the columns that any line has. */
export function report(tables: Table[], json = false): void {
  const filled = tables.filter(({ lines }) => lines.length > 0);
  console.log(json ? JSON.stringify({ machine, tables: filled }) : [machine, ...filled.map(markdownOf)].join("\n\n"));
}

function markdownOf({ title, lines }: Table): string {
  const columns = [...new Set(lines.flatMap((line) => Object.keys(line) as Column[]))];
  columns.sort((one, other) => Number(one === "failed") - Number(other === "failed"));
  return [`${title}\n`, headOf(columns), ...lines.map((line) => rowOf(columns, line))].join("\n");
}
