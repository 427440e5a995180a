import { applyPatch, type StructuredPatchHunk } from "diff";
import { type Edit, hunksBetween } from "./edits.ts";
import { isOld } from "./repair.ts";
import { unusable } from "./unusable.ts";

/** The present text of some files, by path. */
export type Known = ReadonlyMap<string, string>;

/** Where the file is known, the hunks are tried on it and written anew, with true line numbers, context and line ends. */
export function grounded(edit: Edit, known: Known): Edit {
  const { from, to, hunks } = edit;
  const [name, before] = [JSON.stringify(from ?? to), from === null ? undefined : known.get(from)];
  if (to !== null && to !== from && known.has(to)) throw unusable(`The file ${JSON.stringify(to)} is not new.`);
  if (hunks.some((hunk) => hunk.oldStart === 0 && !hasOnePlace(hunk, before ?? "")))
    throw unusable(`A hunk for ${name} gives no line numbers.`);
  if (before === undefined) return edit;
  const names = { oldFileName: undefined, newFileName: undefined, oldHeader: undefined, newHeader: undefined };
  const placed = hunks.map((hunk) => ({ ...hunk, oldStart: Math.min(hunk.oldStart || 1, before.length + 1) }));
  const after = applyPatch(before, { ...names, hunks: placed });
  if (after === false)
    throw unusable(`A hunk does not match ${name}. Copy its unchanged and removed lines exactly from the file.`);
  return { ...edit, hunks: hunksBetween(before, after) };
}

function hasOnePlace({ lines }: StructuredPatchHunk, file: string): boolean {
  const old = lines.filter(isOld).map((line) => line.slice(1));
  const [text, sought] = [file, old.join("\n")].map((each) => `\n${each}\n`.replaceAll("\r", "")) as [string, string];
  const at = text.indexOf(sought);
  return at >= 0 && !text.includes(sought, at + 1);
}
