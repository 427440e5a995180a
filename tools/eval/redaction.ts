import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { Command } from "commander";
import type { Finder } from "../../cells/guard/kinds.ts";
import { redactText } from "../../services/cli/redact.ts";
import { loadDetector } from "../../services/guard/detector.ts";

type Range = { start: number; end: number };
type Row = { text: string; spans: (Range & { type: string })[] };

/** Each source has type names of its own. Labels of any other type count towards precision only. */
const labelsByKind = {
  names: "PERSON PER person LEGAL_PROFESSIONAL NOMBRE_*",
  streets: "STREET_ADDRESS CALLE",
  contacts: "EMAIL EMAIL_ADDRESS CORREO_ELECTRONICO PHONE PHONE_NUMBER NUMERO_TELEFONO NUMERO_FAX IP_ADDRESS",
  numbers: "CREDIT_CARD PAYMENT_CARD IBAN IBAN_CODE US_SSN US_DRIVER_LICENSE ID_* PESEL NIP DOWOD PASSPORT",
};

/** Some sources label "Mme" or "Dr" as part of a name, though it identifies no one. */
const formOfAddress = /^(?:M(?:mes?|lle|M|e|rs?|s)?|Dra?|Sir)(?!\p{Ll})[\s.]*(?:et Mme\s*)?/u;

export function redactionEvaluation(): Command {
  return new Command("redaction")
    .description("Recall (values hidden whole), precision (by letters and digits) and speed of the default rules")
    .argument("<dir>", "the folder of pii-*.jsonl and names-*.jsonl, each name ending in its language")
    .option("--all", "score whole files (default: every fifth row from the first, which training never sees)")
    .action(evaluate);
}

async function evaluate(dir: string, options: { all?: true }): Promise<void> {
  const files = (await readdir(dir)).filter((name) => /^(pii|names)-.*\.jsonl$/.test(name)).sort();
  if (files.length === 0) throw new Error(`${dir} has no pii-*.jsonl or names-*.jsonl file.`);
  const find = await loadDetector();
  const table: Record<string, Record<string, number>> = {};
  for (const file of files) {
    const lines = (await readFile(join(dir, file), "utf8")).split("\n").filter((line) => line.trim() !== "");
    const rows = lines.filter((_, index) => options.all || index % 5 === 0).map((line): Row => JSON.parse(line));
    table[basename(file, ".jsonl")] = { rows: rows.length, ...score(rows, find), nsPerChar: speed(rows, find) };
  }
  const mean = (column: string): number =>
    share(
      Object.values(table).reduce((sum, scores) => sum + (scores[column] ?? 0), 0),
      files.length,
    );
  table.mean = { recall: mean("recall"), precision: mean("precision") };
  console.table(table, ["rows", "recall", "precision", ...Object.keys(labelsByKind), "nsPerChar"]);
}

function score(rows: Row[], find: Finder): Record<string, number> {
  const counts = new Map<string, { part: number; whole: number }>();
  const count = (measure: string, right: boolean): void => {
    const { part, whole } = counts.get(measure) ?? { part: 0, whole: 0 };
    counts.set(measure, { part: part + Number(right), whole: whole + 1 });
  };
  for (const { text, spans } of rows) {
    const hidden = new Set(redactText(text, find).spans.flatMap((span) => countedOffsets(text, span)));
    const labelled = new Set(spans.flatMap((span) => countedOffsets(text, span)));
    for (const offset of hidden) count("precision", labelled.has(offset));
    for (const { start, end, type } of spans) {
      const kind = kindOf(type);
      if (!kind) continue;
      const title = kind === "names" ? (formOfAddress.exec(text.slice(start, end))?.[0] ?? "") : "";
      const whole = countedOffsets(text, { start: start + title.length, end }).every((offset) => hidden.has(offset));
      count(kind, whole);
      count("recall", whole);
    }
  }
  return Object.fromEntries([...counts].map(([measure, { part, whole }]) => [measure, share(part, whole)]));
}

function kindOf(label: string): string | undefined {
  const fits = (name: string): boolean => (name.endsWith("*") ? label.startsWith(name.slice(0, -1)) : label === name);
  return Object.entries(labelsByKind).find(([, names]) => names.split(" ").some(fits))?.[0];
}

function countedOffsets(text: string, { start, end }: Range): number[] {
  const offsets: number[] = [];
  for (let at = start; at < end; at++) if (/[\p{L}\p{N}]/u.test(text.charAt(at))) offsets.push(at);
  return offsets;
}

/** The best of several passes, so that neither compilation nor a busy machine is measured. */
function speed(rows: Row[], find: Finder): number {
  const passesMs = Array.from({ length: 15 }, () => {
    const started = performance.now();
    for (const { text } of rows) find(text);
    return performance.now() - started;
  });
  const characters = rows.reduce((sum, { text }) => sum + text.length, 0);
  return Number(((Math.min(...passesMs) * 1e6) / characters).toFixed(1));
}

function share(part: number, whole: number): number {
  return Number((part / whole).toFixed(3));
}
