import { utf8ToBytes } from "@noble/hashes/utils.js";
import { changeLimits } from "./change.ts";
import { unusable } from "./unusable.ts";

const maxNameBytes = 255;

/** A path that stays inside `folder` on Linux, macOS and Windows alike, without a leading `./`. */
export function checkedPath(written: string, folder?: string): string {
  const path = written.replace(/^(\.\/)+/, "");
  const problem = problemOf(path) ?? (folder && !path.startsWith(`${folder}/`) && `lies outside the folder ${folder}`);
  if (problem) throw unusable(`The path ${JSON.stringify(written.slice(0, 200))} ${problem}.`);
  return path;
}

export function checkedFolder(written: string | undefined): string | undefined {
  return written === undefined || /^\.\/?$/.test(written) ? undefined : checkedPath(written.replace(/(?<=.)\/$/, ""));
}

function problemOf(path: string): string | undefined {
  if (utf8ToBytes(path).length > changeLimits.pathBytes) return `is longer than ${changeLimits.pathBytes} bytes`;
  if (/^(\/|[a-z]:)/i.test(path)) return "is absolute";
  // macOS ignores some invisible characters in a name, and Windows reads the other two as separators.
  if (/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\\:]/u.test(path)) return "has a backslash, a colon or an invisible character";
  for (const name of path.split("/")) {
    const folded = name.normalize("NFKC").toLowerCase();
    if (/^[. ]*$/.test(folded)) return "has a part that is empty, `.` or `..`";
    if (/^(\.git|git~\d+)[. ]*$/.test(folded)) return "reaches into .git";
    if (utf8ToBytes(name).length > maxNameBytes) return `has a name of more than ${maxNameBytes} bytes`;
  }
  return undefined;
}
