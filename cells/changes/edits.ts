import { parsePatch, type StructuredPatch, type StructuredPatchHunk, structuredPatch } from "diff";
import type { WholeFile } from "./change.ts";
import { unusable } from "./unusable.ts";

/** What happens to one file. `from` is null for a new one, and `to` for one that is deleted. */
export type Edit = {
  from: string | null;
  to: string | null;
  oldMode?: string | undefined;
  newMode?: string | undefined;
  hunks: StructuredPatchHunk[];
};

export const nowhere = "/dev/null";

/** Beyond it the shortest diff takes too long to find, and the file is replaced as a whole. */
const maxEditLength = 400;

export function editsOfDiff(diff: string): Edit[] {
  if (!diff) throw unusable("The diff names no file. It needs `--- a/PATH`, `+++ b/PATH` and `@@` lines.");
  return parsed(diff).map((file) => {
    const { oldFileName, newFileName, oldMode, newMode, hunks } = file;
    if (!oldFileName || !newFileName) throw unusable("A hunk has no `--- a/PATH` and `+++ b/PATH` lines above it.");
    if (file.isCopy) throw unusable("A change cannot copy a file. Give the copy as a new one.");
    const before = file.isCreate || oldFileName === nowhere ? null : oldFileName;
    const after = file.isDelete || newFileName === nowhere ? null : newFileName;
    const prefixed = (before?.startsWith("a/") ?? true) && (after?.startsWith("b/") ?? true);
    const [from = null, to = null] = [before, after].map((name) => (prefixed ? name?.slice(2) : name));
    if (from !== null && to !== null && from !== to && !file.isRename)
      throw unusable("A file's `---` and `+++` lines name different paths, without `rename from` and `rename to`.");
    return { from, to, oldMode, newMode, hunks };
  });
}

function parsed(diff: string): StructuredPatch[] {
  try {
    return parsePatch(diff);
  } catch (error) {
    throw unusable(`The diff cannot be read: ${(error as Error).message.slice(0, 200)}.`);
  }
}

export function editOfFile({ path, content, previous, executable }: WholeFile): Edit {
  if (content === null && previous === undefined)
    throw unusable(`To delete ${JSON.stringify(path)}, give its text as \`previous\`.`);
  if (executable && previous !== undefined) throw unusable("`executable` is for a new file. A diff can change a mode.");
  return {
    from: previous === undefined ? null : path,
    to: content === null ? null : path,
    newMode: executable ? "100755" : undefined,
    hunks: hunksBetween(previous ?? "", content ?? ""),
  };
}

export function hunksBetween(before: string, after: string): StructuredPatchHunk[] {
  const short = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength });
  if (short) return short.hunks;
  const [removal] = structuredPatch("", "", before, "").hunks;
  const [addition] = structuredPatch("", "", "", after).hunks;
  const lines = [...(removal?.lines ?? []), ...(addition?.lines ?? [])];
  return [{ oldStart: 1, oldLines: removal?.oldLines ?? 0, newStart: 1, newLines: addition?.newLines ?? 0, lines }];
}
