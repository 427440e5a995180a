export const limits = {
  nameLength: 255,
  readers: 100,
  characters: 4_000_000,
  passages: 20_000,
  pages: 2000,
  unzippedMb: 128,
  parseSeconds: 60,
  parseMemoryMb: 768,
  /** Files that are being read or waiting for it. */
  parseQueue: 32,
  queryLength: 2000,
  queryTerms: 48,
  results: 50,
} as const;

export const formats = ["text", "markdown", "html", "csv", "pdf", "docx"] as const;

export type Format = (typeof formats)[number];

const byExtension = new Map<string, Format>([
  ["txt", "text"],
  ["text", "text"],
  ["md", "markdown"],
  ["markdown", "markdown"],
  ["html", "html"],
  ["htm", "html"],
  ["csv", "csv"],
  ["tsv", "csv"],
  ["pdf", "pdf"],
  ["docx", "docx"],
]);

export function formatOfName(name: string): Format | undefined {
  return byExtension.get(/\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? "");
}
