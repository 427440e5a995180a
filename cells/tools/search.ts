import { stemmer } from "stemmer";
import type { ToolDefinition } from "./servers.ts";
import { wordsOf } from "./words.ts";

const maxQueryChars = 2000;
const maxFieldChars = 4000;
const maxSchemaDepth = 8;

/** BM25F: what a word counts for in each field, how soon repeats stop counting, and how much length discounts. */
const tuning = { name: 2, description: 1, parameters: 1, saturation: 2, lengthBias: 0.4 };

type Entry = { counts: Map<string, number>; length: number };

const entries = new WeakMap<ToolDefinition, Entry>();

/** The best tools first. One that the query names comes before all others; one that shares no word is left out. */
export function searchTools(tools: ToolDefinition[], query: string, limit: number): ToolDefinition[] {
  const asked = query.slice(0, maxQueryChars);
  const scores = relevance(tools.map(entryOf), new Set(termsOf(asked)));
  const names = namesIn(asked);
  return tools
    .map((tool, index) => ({ tool, named: naming(tool, names), score: scores[index] as number }))
    .filter(({ named, score }) => named > 0 || score > 0)
    .sort((a, b) => b.named - a.named || b.score - a.score)
    .slice(0, Math.max(0, limit))
    .map(({ tool }) => tool);
}

function relevance(all: Entry[], terms: Set<string>): Float64Array {
  const { saturation, lengthBias } = tuning;
  const scores = new Float64Array(all.length);
  const meanLength = all.reduce((sum, { length }) => sum + length, 0) / all.length;
  for (const term of terms) {
    const holders = all.reduce((sum, { counts }) => sum + (counts.has(term) ? 1 : 0), 0);
    if (holders === 0) continue;
    const rarity = Math.log(1 + (all.length - holders + 0.5) / (holders + 0.5));
    all.forEach(({ counts, length }, index) => {
      const count = counts.get(term);
      if (count === undefined) return;
      const damping = saturation * (1 - lengthBias + (lengthBias * length) / meanLength);
      scores[index] = (scores[index] as number) + (rarity * count) / (count + damping);
    });
  }
  return scores;
}

/** The query itself, and whatever in it is written like a name. A plain word in a sentence names nothing. */
function namesIn(query: string): Set<string> {
  const words = (query.match(/[\w./-]+/g) ?? []).map((word) => word.replace(/\.$/, ""));
  return new Set([query.trim(), ...words.filter((word) => /[._]|[a-z][A-Z]/.test(word))].map(spelling));
}

function naming({ name }: ToolDefinition, names: Set<string>): number {
  if (names.has(spelling(name))) return 2;
  return names.has(spelling(name.slice(name.indexOf(".") + 1))) ? 1 : 0;
}

/** Some models are shown names with underscores for dots. */
function spelling(name: string): string {
  return name.toLowerCase().replaceAll(".", "_");
}

function entryOf(tool: ToolDefinition): Entry {
  const known = entries.get(tool);
  if (known) return known;
  const entry: Entry = { counts: new Map(), length: 0 };
  const fields = { name: tool.name, description: tool.description, parameters: proseOf(tool.parameters, 0) };
  for (const field of ["name", "description", "parameters"] as const) {
    for (const term of termsOf(fields[field].slice(0, maxFieldChars))) {
      entry.counts.set(term, (entry.counts.get(term) ?? 0) + tuning[field]);
      entry.length += tuning[field];
    }
  }
  entries.set(tool, entry);
  return entry;
}

/** The names, descriptions and allowed values in a schema. */
function proseOf(schema: unknown, depth: number): string {
  if (typeof schema !== "object" || schema === null || depth > maxSchemaDepth) return "";
  const parts = Object.entries(schema).map(([key, value]: [string, unknown]) => {
    if (typeof value === "string") return key === "description" || key === "title" || key === "const" ? value : "";
    if (key === "enum" && Array.isArray(value)) return value.filter((item) => typeof item === "string").join(" ");
    return `${key === "properties" ? Object.keys(value ?? {}).join(" ") : ""} ${proseOf(value, depth + 1)}`;
  });
  return parts.filter((part) => part.trim() !== "").join(" ");
}

function termsOf(text: string): string[] {
  return wordsOf(text).map((word) => stemmer(word));
}
