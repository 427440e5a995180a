import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, it } from "vitest";
import { proposalSchema } from "../cells/changes/change.ts";
import { reviewedOf } from "../cells/changes/patch.ts";

type Tree = Record<string, string>;

const root = fs.mkdtempSync(join(tmpdir(), "cloister-patch-"));
afterAll(() => fs.rmSync(root, { recursive: true }));

const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_CEILING_DIRECTORIES: root };
const git = (cwd: string, args: string[], input = "") =>
  execFileSync("git", args, { cwd, env, input, encoding: "utf8", stdio: "pipe" });
const reviewed = (given: object, known?: Map<string, string>) =>
  reviewedOf(proposalSchema.parse({ title: "A change", ...given }), known);

function written(tree: Tree, folder = fs.mkdtempSync(join(root, "tree-"))) {
  for (const [path, text] of Object.entries(tree)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), text);
  }
  return folder;
}

function applied(before: Tree, given: object): Tree {
  const folder = written(before);
  git(folder, ["apply"], reviewed(given).patch);
  const files = fs.readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), fs.readFileSync(path, "utf8")]));
}

const wholeFiles = (before: Tree, after: Tree) =>
  Object.keys({ ...before, ...after })
    .filter((path) => before[path] !== after[path])
    .map((path) => ({ path, previous: before[path], content: after[path] ?? null }));

function gitsOwnDiff(before: Tree, after: Tree) {
  const folder = written(before);
  git(folder, ["init", "-q"]);
  git(folder, ["add", "-A"]);
  const tree = git(folder, ["write-tree"]).trim();
  for (const path of Object.keys(before)) fs.rmSync(join(folder, path));
  git(written(after, folder), ["add", "-A"]);
  return git(folder, ["diff", "--cached", "-M", tree]);
}

const numbered = (count: number, word = "line") => Array.from({ length: count }, (_, at) => `${word} ${at}\n`).join("");

describe("git applies", () => {
  const before = {
    "src/two hunks.ts": numbered(40),
    "größe/日本 語.txt": "eins\nzwei\n",
    "crlf.bat": "one\r\n\r\ntwo\r\n",
    "loses newline": "a\nb\n",
    "gains newline": "a\nb",
    "query.sql": "-- a/comment\nselect 1;\n",
    "README.md": "```sh\nold\n```\n",
    "old name.txt": numbered(9, "moved"),
    "gone.txt": "bye",
    "emptied.txt": "all\n",
    "filled.txt": "",
    "rewritten.txt": numbered(500),
  };
  const after = {
    "src/two hunks.ts": numbered(40).replace("line 3\n", "three\nmore\n").replace("line 30\n", ""),
    "größe/日本 語.txt": "eins\ndrei\n",
    "crlf.bat": "one\r\n\r\nthree\r\n",
    "loses newline": "a\nb",
    "gains newline": "a\nb\n",
    "query.sql": "++ b/comment\nselect 1;\n",
    "README.md": "```sh\nnew\n```\n",
    "nëw name.txt": numbered(9, "moved"),
    'a/new "file".txt': "\ufeffno newline",
    "new empty file": "",
    "emptied.txt": "",
    "filled.txt": "some\n",
    "rewritten.txt": numbered(500, "other").trim(),
  };

  it("whole files", () => expect(applied(before, { files: wholeFiles(before, after) })).toEqual(after));

  it("its own diff, which needs no repair, and an exported patch again", () => {
    const diff = gitsOwnDiff(before, after);
    const { repairs, files, patch } = reviewed({ diff });
    expect(repairs).toEqual([]);
    expect(files).toContainEqual({ kind: "renamed", from: "old name.txt", path: "nëw name.txt", added: 0, removed: 0 });
    expect(applied(before, { diff })).toEqual(after);
    expect(reviewed({ diff: patch }).patch).toBe(patch);
  });

  it("any pair of texts, whole or as a diff with wrong counts", () => {
    const text = fc.array(fc.constantFrom("a\n", "b\n", "\n", "c\r\n", "```\n", "@@\n", "-- ", "\\", "+"), {
      maxLength: 30,
    });
    const texts = fc.sample(text, { numRuns: 300, seed: 8 }).map((pieces) => pieces.join(""));
    const treeOf = (from: number) =>
      Object.fromEntries(texts.slice(from, from + 150).map((each, at) => [`f${at}`, each]));
    const [one, other] = [treeOf(0), treeOf(150)];
    const files = wholeFiles(one, other);
    expect(applied(one, { files })).toEqual(other);
    const diff = reviewed({ files }).patch.replace(/^@@ -(\d+),\d+ \+\d+,\d+ @@$/gm, "@@ -$1,99 +7,98 @@");
    expect(applied(one, { diff })).toEqual(other);
  });

  it("nothing to a symbolic link or beyond one, and keeps a file executable", () => {
    const folder = written({ "run.sh": "a\n", "real/f": "a\n" });
    fs.chmodSync(join(folder, "run.sh"), 0o755);
    fs.symlinkSync("real", join(folder, "link"));
    const apply = (path: string, previous: string) => () =>
      git(folder, ["apply"], reviewed({ files: [{ path, previous, content: "other" }] }).patch);
    expect(apply("link", "real")).toThrow(/wrong type/);
    expect(apply("link/f", "a\n")).toThrow(/symbolic link/);
    apply("run.sh", "a\n")();
    expect(fs.statSync(join(folder, "run.sh")).mode & 0o100).toBe(0o100);
  });
});

const names = "--- a/f\n+++ b/f\n";
const body = " one\n\n-two\n+2\n three\n";

it.each([
  ["low counts", `${names}@@ -1,2 +1,2 @@\n${body}`],
  ["high counts and blank lines", `\n${names}@@ -1,9 +1,12 @@ heading\n${body}\n\n`],
  ["a fence and prose", `Here it is:\n\`\`\`diff\n${names}@@ -1,3 +1,3 @@\n${body}\`\`\`\n- It uses a digit.\n`],
  ["prose after true counts", `${names}@@ -1,4 +1,4 @@\n${body}\nThat is all.`],
  ["a BOM and CRLF", `\ufeff${names}@@ -1,4 +1,4 @@\n${body}`.replaceAll("\n", "\r\n")],
  ["no prefixes or last newline", `--- ./f\t2020-01-01\n+++ ./f\t2021-01-01\n@@ -1,4 +1,4 @@\n${body}`.trimEnd()],
  ["a mail's frame", `Subject: x\n\n- why\n---\n f | 2 +-\n\n${names}@@ -1,4 +1,4 @@\n${body}-- \n2.39.5\n`],
])("repairs %s", (_, diff) =>
  expect(applied({ f: "one\n\ntwo\nthree\nfour\n" }, { diff })).toEqual({ f: "one\n\n2\nthree\nfour\n" }),
);

it("counts a new file's lines itself, and stops at the next file", () => {
  const diff =
    "--- /dev/null\n+++ b/x\n@@ ... @@\n+x\n--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n-a\n+b\n--- /dev/null\n+++ b/y\n@@ -0,0 +1 @@\n+y\n";
  expect(applied({ f: "a\n" }, { diff })).toEqual({ x: "x\n", f: "b\n", y: "y\n" });
});

const header = "diff --git a/f b/f\n";
const hunk = "@@ -1 +1 @@\n-a\n+b\n";

it.each([
  ["I changed the file.", /names no file/],
  [hunk, /no `--- a\/PATH`/],
  [`${names}@@ @@\n${body}`, /no line numbers/],
  [`${names}@@ -1,4 +1,4 @@\n one\nlost its space\n-a\n+b\n`, /starts with none/],
  [`${names}${hunk}lost its space\n-c\n+d\n`, /outside any hunk/],
  [`${names}${hunk}\n- a bullet, or a removal\n`, /may or may not/],
  [`${names}@@ -5,0 +6 @@\n+where\n`, /unchanged lines around/],
  [`${names}@@ -9,2 +9,2 @@\n-a\n+b\n c\n@@ -1,2 +1,2 @@\n-a\n+b\n c\n`, /out of order/],
  [`${names}@@ -1 +1 @@\n same\n`, /changes nothing/],
  [`${names}@@ -1,2 +1 @@\n-a\n\\ No newline\n-b\n+c\n`, /before the end/],
  [names + hunk + names + hunk, /twice/],
  [`--- a/f\n+++ b/g\n${hunk}`, /different paths/],
  [`--- /dev/null\n+++ b/f\n${hunk}`, /yet has old lines/],
  [`${header}GIT binary patch\nliteral 0\n`, /binary/],
  [`${header}new file mode 120000\n--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+target\n`, /symbolic link/],
  [`${header}index 1234567..89abcde 160000\n${names}${hunk}`, /submodule/],
  [`${header}old mode 100644\nnew mode 120000\n`, /symbolic link/],
  ["diff --git a/f b/g\nrename from f\nrename to ../g\n", /`\.\.`/],
  ["diff --git a/f b/g\nrename from .git/config\nrename to g\n", /into \.git/],
  [`--- "a/\\056git/x"\n+++ "b/\\056git/x"\n${hunk}`, /into \.git/],
  [`--- /tmp/f\n+++ /tmp/f\n${hunk}`, /absolute/],
  [`${names}@@ -1 +1 @@\n-a\n+\0\n`, /NUL/],
])("refuses the diff %j", (diff, why) => expect(() => reviewed({ diff })).toThrow(why));

it.each([
  ...["/f", "C:/f", "../f", "a/../../f", "a\\..\\f", "a//f", "a/", ".. /f", "a\nb", "x".repeat(256)],
  ...[
    ".git/config",
    "a/.GIT/x",
    ".git./x",
    ".git /x",
    "GIT~1/x",
    ".g\u200cit/x",
    ".git::$INDEX_ALLOCATION/x",
    "．git/x",
  ],
])("refuses the path %j", (path) => expect(() => reviewed({ files: [{ path, content: "" }] })).toThrow(/^The path/));

it("keeps a change inside its folder", () => {
  const within = (path: string) => () => reviewed({ folder: "app/", files: [{ path, content: "" }] });
  expect(within("app/.gitignore")().folder).toBe("app");
  expect(within("application/f")).toThrow(/outside the folder app/);
  const diff = "diff --git a/app/f b/f\nrename from app/f\nrename to f\n";
  expect(() => reviewed({ folder: "app", diff })).toThrow(/outside the folder app/);
});

describe("with the file's text at hand", () => {
  const before = { f: `${numbered(30).replaceAll("\n", "\r\n")}end\r\nend\r\n` };
  const known = new Map(Object.entries(before));

  it.each(["@@ -1 +1 @@", "@@ -900,3 +2 @@", "@@ ... @@"])("finds the place and line ends of the hunk %s", (header) => {
    const diff = reviewed({ diff: `${names}${header}\n-line 20\n+twenty\n` }, known).patch;
    expect(applied(before, { diff })).toEqual({ f: before.f.replace("line 20", "twenty") });
  });

  it.each([
    [`${names}@@ -3 +3 @@\n-invented\n+x\n`, /does not match/],
    [`${names}@@ @@\n-end\n+x\n`, /no line numbers/],
    ["--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+x\n", /not new/],
  ])("refuses %j", (diff, why) => expect(() => reviewed({ diff }, known)).toThrow(why));
});
