import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { chart } from "./kubernetes-chart.ts";

/** A name in a template, which ends at `end`. */
export type Site = { file: string; name: string; end: number };

export const templates = Object.fromEntries(
  readdirSync(join(chart, "templates")).map((file) => [file, readFileSync(join(chart, "templates", file), "utf8")]),
);

const action = /\{\{.*?\}\}/gs;
const blank = (text: string) => text.replace(/[^\n]/g, "\0");

function sitesOf(file: string, text: string, pattern: RegExp): Site[] {
  return [...text.matchAll(pattern)].map(({ 0: name, index }) => ({ file, name, end: index + name.length }));
}

/** What a template writes as a key of YAML or of NATS's file, or as a variable's name. */
export function writtenKeys(file: string, text: string): Site[] {
  const key = /(?<=^ *(?:- )?|[{,] )[A-Za-z][\w./-]*(?=:[ \n]| = )|(?<=name: |\$\(?)[A-Z][A-Z_]+/gm;
  return file === "NOTES.txt" ? [] : sitesOf(file, text.replace(action, blank), key);
}

/** Each chain of fields that a template reads, such as `.Values.http.port` or `.selfHosted`. */
export function readChains(file: string, text: string): Site[] {
  const code = text
    .replace(/(?<=^|\}\}).*?(?=\{\{|$)/gs, (between) => (between.startsWith("{{") ? between : blank(between)))
    .replace(/\/\*.*?\*\/|`[^`]*`|"[^"]*"/gs, blank);
  return sitesOf(file, code, /(\.[A-Za-z]\w*)+/g);
}

export function renamed(text: string, ends: [end: number, suffix: string][]): string {
  return ends
    .toSorted(([one], [other]) => other - one)
    .reduce((result, [end, suffix]) => result.slice(0, end) + suffix + result.slice(end), text);
}
