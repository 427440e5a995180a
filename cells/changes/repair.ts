// Mends a diff as models write them, where only one reading is possible.
import { unusable } from "./unusable.ts";

const fence = /^(```|~~~)/;
const bodyLine = /^([-+ \\]|$)/;
const hunkHeader = /^@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@/;
const gitHeader = /^(diff --git |(old|new|new file|deleted file) mode |(rename|copy) (from|to) )/;
const modeOfIndex = /^index \w+\.\.\w+ (\d+)/;

/** `diff` holds only headers and hunks, with true counts. */
export function repaired(written: string): { diff: string; repairs: string[] } {
  const repairs = new Set<string>();
  const lines = linesOf(written, repairs);
  const kept: string[] = [];
  let [afterHunk, wholeFile] = [false, false];
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    const mode = modeOfIndex.exec(line)?.[1];
    if (line.startsWith("@@")) {
      const body = bodyAfter(lines, at, repairs);
      kept.push(headerOf(line, at, body, wholeFile, repairs), body.map((each) => each || " ").join("\n"));
      at += body.length;
      afterHunk = true;
    } else if (namesFiles(lines, at)) {
      const names = lines.slice(at, ++at + 1);
      wholeFile = names.some((name) => name.startsWith("/dev/null", 4));
      kept.push(...names);
      afterHunk = false;
    } else if (gitHeader.test(line)) {
      kept.push(line);
      afterHunk = false;
    } else if (mode) kept.push(`old mode ${mode}`, `new mode ${mode}`);
    else if (/^(GIT binary patch|Binary files )/.test(line)) throw unusable("A change holds text, and no binary file.");
    else if (fence.test(line)) {
      repairs.add("Code fences were removed.");
      afterHunk = false;
    } else if (line === "-- ") afterHunk = false;
    else if (line.startsWith("+") || (afterHunk && line.startsWith("-")))
      throw unusable(`Line ${at + 1} of the diff adds or removes text outside any hunk.`);
    else if (line.trim() && !/^(index|(dis)?similarity index|diff) /.test(line))
      repairs.add("Text around the diff was left out.");
  }
  return { diff: kept.map((line) => `${line}\n`).join(""), repairs: [...repairs] };
}

/** A diff of a CRLF file has plain headers. Where they too end in CRLF, it is the diff that was saved so. */
function linesOf(written: string, repairs: Set<string>): string[] {
  const text = written.replace(/^\ufeff/, "");
  const converted =
    /(^|\n)(@@|diff --git )[^\n]*\r\n/.test(text) && !/(^|\n)(@@|diff --git )[^\n]*[^\r\n]\n/.test(text);
  if (converted) repairs.add("The diff's own CRLF line ends were read as LF.");
  return text.replace(/\r?\n$/, (end) => (converted ? "" : end.slice(0, -1))).split(converted ? /\r?\n/ : "\n");
}

function namesFiles(lines: string[], at: number): boolean {
  return Boolean(lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ "));
}

function endsHunk(lines: string[], at: number): boolean {
  const line = lines[at];
  return line === undefined || /^(@@|diff )/.test(line) || fence.test(line) || startsFile(lines, at);
}

function startsFile(lines: string[], at: number): boolean {
  return namesFiles(lines, at) && Boolean(lines[at + 2]?.startsWith("@@"));
}

function bodyAfter(lines: string[], header: number, repairs: Set<string>): string[] {
  const declaredEnd = declaredEndOf(lines, header);
  if (declaredEnd !== undefined) {
    let next = declaredEnd;
    while (lines[next] === "") next++;
    const ends = endsHunk(lines, next) || lines[next] === "-- " || !bodyLine.test(lines[next] as string);
    if (ends) return lines.slice(header + 1, declaredEnd);
    if (next > declaredEnd)
      throw unusable(`Line ${next + 1} of the diff may or may not belong to the hunk above it. Correct its counts.`);
  }
  let end = header + 1;
  for (; !endsHunk(lines, end); end++) {
    if (!bodyLine.test(lines[end] as string))
      throw unusable(`Line ${end + 1} of the diff is in a hunk, and starts with none of space, + and -.`);
  }
  while (lines[end - 1] === "") end--;
  repairs.add("Hunks' line counts were corrected.");
  return lines.slice(header + 1, end);
}

/** Where the hunk ends if its header is true. */
function declaredEndOf(lines: string[], header: number): number | undefined {
  const [, start, oldLines = "1", newLines = "1"] = hunkHeader.exec(lines[header] as string) ?? [];
  if (!start) return undefined;
  let [before, after, at] = [Number(oldLines), Number(newLines), header + 1];
  for (; before > 0 || after > 0 || lines[at]?.startsWith("\\"); at++) {
    const line = lines[at];
    if (line === undefined || !bodyLine.test(line)) return undefined;
    // Counts that are too high by one would otherwise swallow the next file's names.
    if (startsFile(lines, at) && /^--- ("?a\/|\/dev\/null)/.test(line)) return undefined;
    before -= Number(isOld(line));
    after -= Number(isNew(line));
  }
  return before === 0 && after === 0 ? at : undefined;
}

export const isOld = (line: string): boolean => !/^[+\\]/.test(line);
export const isNew = (line: string): boolean => !/^[-\\]/.test(line);

function headerOf(line: string, at: number, body: string[], wholeFile: boolean, repairs: Set<string>): string {
  const [before, after] = [body.filter(isOld).length, body.filter(isNew).length];
  const stated = /^@@ -(\d{1,9})\b/.exec(line)?.[1];
  if (!wholeFile && !stated && before === 0)
    throw unusable(`The hunk at line ${at + 1} of the diff gives no line numbers.`);
  // Old lines from line 0 stand for a place that is yet to be found.
  const start = wholeFile ? Math.min(before, 1) : (stated ?? 0);
  if (!body.some((each) => /^[-+]/.test(each)))
    throw unusable(`The hunk at line ${at + 1} of the diff changes nothing.`);
  if (body.includes("")) repairs.add("Empty lines in hunks were read as unchanged lines.");
  return `@@ -${start},${before} +${start},${after} @@`;
}
