// The patch is written anew from checked parts, so no header of a proposer's reaches git.

import { formatPatch, type StructuredPatchHunk } from "diff";
import { changeLimits, type Proposal, type Reviewed, type Touched } from "./change.ts";
import { type Edit, editOfFile, editsOfDiff, nowhere } from "./edits.ts";
import { grounded, type Known } from "./grounding.ts";
import { checkedFolder, checkedPath } from "./paths.ts";
import { isNew, isOld, repaired } from "./repair.ts";
import { unusable } from "./unusable.ts";

const plainMode = "100644";
const noNewline = "\\ No newline at end of file";

/** Throws a `Fault` that says what is wrong with a proposal that git could not apply, or that leaves its folder. */
export function reviewedOf({ diff: written, files, ...rest }: Proposal, known: Known = new Map()): Reviewed {
  const folder = checkedFolder(rest.folder);
  const { diff, repairs } = written?.trim() ? repaired(written) : { diff: undefined, repairs: [] };
  const given = [...(diff === undefined ? [] : editsOfDiff(diff)), ...files.map(editOfFile)];
  if (given.length === 0) throw unusable("A change needs a `diff` or `files`.");
  if (given.length > changeLimits.files) throw unusable(`A change may touch ${changeLimits.files} files.`);
  const edits = given.map((edit) => checked(grounded(confined(edit, folder), known)));
  requireDistinct(edits);
  const patch = edits.map(formatted).join("");
  if (/[\0\p{Cs}]/u.test(patch)) throw unusable("A change holds UTF-8 text, without NUL.");
  if (patch.length > changeLimits.patchChars)
    throw unusable(`The patch is longer than ${changeLimits.patchChars} characters.`);
  return { ...rest, folder, patch, files: edits.map(touchedBy), repairs };
}

function confined(edit: Edit, folder: string | undefined): Edit {
  const [from = null, to = null] = [edit.from, edit.to].map((path) =>
    path === null ? null : checkedPath(path, folder),
  );
  if (from === null && to === null) throw unusable(`A file's \`---\` and \`+++\` lines are both ${nowhere}.`);
  return { ...edit, from, to };
}

function checked(edit: Edit): Edit {
  const refuse = (problem: string): never => {
    throw unusable(`The change to ${JSON.stringify(to ?? from)} ${problem}.`);
  };
  const { from, to, oldMode, newMode, hunks } = edit;
  if ([oldMode, newMode].some((mode) => mode !== undefined && mode !== plainMode && mode !== "100755"))
    refuse("has a mode other than 100644 and 100755, as a symbolic link or a submodule does");
  if (from === to && hunks.length === 0 && !changesMode(edit)) refuse("changes nothing");
  if (from === null && hunks.some(({ oldLines }) => oldLines > 0)) refuse("makes a new file, yet has old lines");
  if (to === null && hunks.some(({ newLines }) => newLines > 0)) refuse("deletes the file, yet has new lines");
  let [shift, end] = [0, 1];
  const placed = hunks.map((hunk, index) => {
    const { oldStart } = hunk;
    if (oldStart < end) refuse("has hunks that overlap or are out of order");
    const problem = problemOf(hunk, index === hunks.length - 1);
    if (problem) refuse(problem);
    const newStart = oldStart + shift;
    [shift, end] = [shift + hunk.newLines - hunk.oldLines, oldStart + hunk.oldLines];
    return { ...hunk, oldStart, newStart, lines: hunk.lines.map((line) => (line[0] === "\\" ? noNewline : line)) };
  });
  return { ...edit, hunks: placed };
}

function problemOf({ lines, oldStart }: StructuredPatchHunk, last: boolean): string | undefined {
  // Git takes a hunk with no unchanged line after it for the end of the file, whatever its numbers say.
  const unanchored = oldStart > 1 && !lines.some((line) => line[0] === " ");
  if (unanchored || (!last && lines.at(-1)?.[0] !== " ")) return "needs unchanged lines around each hunk";
  const [lastOld, lastNew] = [lines.findLastIndex(isOld), lines.findLastIndex(isNew)];
  const misplaced = lines.some((line, at) => {
    if (line[0] !== "\\") return false;
    const marked = lines[at - 1] ?? "\\";
    return marked[0] === "\\" || (isOld(marked) && lastOld > at) || (isNew(marked) && lastNew > at);
  });
  return misplaced ? "says `No newline at end of file` before the end" : undefined;
}

function changesMode({ oldMode, newMode }: Edit): boolean {
  return oldMode !== undefined && newMode !== undefined && oldMode !== newMode;
}

function requireDistinct(edits: Edit[]): void {
  const paths = edits.flatMap(({ from, to }) => [...new Set([from, to])].filter((path) => path !== null));
  const twice = paths.find((path, at) => paths.indexOf(path) !== at);
  if (twice) throw unusable(`The change names ${JSON.stringify(twice)} twice. Put all its hunks under one header.`);
  const left = edits.flatMap(({ to }) => to ?? []);
  const both = left.find((path) => left.some((other) => other.startsWith(`${path}/`)));
  if (both) throw unusable(`The change makes ${JSON.stringify(both)} both a file and a folder.`);
}

function formatted(edit: Edit): string {
  const { from, to, oldMode, newMode, hunks } = edit;
  const statesMode = from === null || to === null || changesMode(edit);
  const text = formatPatch({
    isGit: true,
    isCreate: from === null,
    isDelete: to === null,
    isRename: from !== null && to !== null && from !== to,
    oldFileName: from === null ? nowhere : `a/${from}`,
    newFileName: to === null ? nowhere : `b/${to}`,
    oldHeader: undefined,
    newHeader: undefined,
    ...(statesMode && oldMode && { oldMode }),
    ...(statesMode && newMode && { newMode }),
    hunks,
  });
  // Told no mode, git would also rewrite a symbolic link that is already there.
  return statesMode ? text : text.replace("\n", `\nindex 0000000..0000000 ${oldMode ?? plainMode}\n`);
}

function touchedBy({ from, to, hunks }: Edit): Touched {
  const count = (sign: string): number => hunks.flatMap(({ lines }) => lines).filter((line) => line[0] === sign).length;
  const lines = { added: count("+"), removed: count("-") };
  if (from === null || to === null) return { path: (to ?? from) as string, kind: to ? "added" : "deleted", ...lines };
  return from === to ? { path: to, kind: "changed", ...lines } : { path: to, kind: "renamed", from, ...lines };
}
