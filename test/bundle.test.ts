import { spawnSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, it } from "vitest";
import { writeArchive, writeChecksums } from "../tools/bundle/archive.ts";
import { stageModels } from "../tools/bundle/models.ts";
import { isOptimized } from "../tools/bundle/sqlite.ts";
import { copyTree } from "../tools/bundle/stage.ts";
import { checkout } from "./support/cell.ts";
import { testModel } from "./support/models.ts";

let root: string;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "cloister-"));
});
afterEach(() => rmSync(root, { recursive: true }));

function write(path: string, text: string) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text);
}

/** The real installer and launcher, around a program that only prints a version. */
async function smallArchive(version: string, node = `echo ${version}`) {
  rmSync(join(root, "archive"), { recursive: true, force: true });
  write("archive/node/node", `#!/bin/sh\n${node}\n`);
  write("archive/docs/a page.md", "Text");
  copyTree(join(checkout, "tools/bundle/install.sh"), join(root, "archive/install.sh"));
  copyTree(join(checkout, "tools/bundle/launcher.sh"), join(root, "archive/bin/cloister"));
  await writeChecksums(join(root, "archive"));
}

const install = (...args: string[]) =>
  spawnSync("sh", ["archive/install.sh", ...args], { cwd: root, encoding: "utf8" });
const builds = () => readdirSync(join(root, "prefix/lib/cloister"));

it.each([
  ["an altered file", () => write("archive/docs/a page.md", "Test"), /a page\.md: FAILED.*Nothing was installed/s],
  ["an added file", () => write("archive/node_modules/pg-native/index.js", ""), /not files.*pg-native/],
  ["a link", () => symlinkSync("docs", join(root, "archive/more")), /not files.*more/],
  ["a missing file", () => rmSync(join(root, "archive/docs/a page.md")), /a page\.md/],
  ["an empty list", () => write("archive/SHA256SUMS", ""), /not files/],
  ["a program for another machine", () => smallArchive("1.0.0", "exit 126"), /does not run here/],
])("refuses %s", async (_, change, message) => {
  await smallArchive("1.0.0");
  await change();
  expect(install("prefix")).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  expect(builds()).toEqual([]);
});

it("puts the archive's own checksum beside it", async () => {
  await smallArchive("1.0.0");
  await writeArchive(join(root, "archive"), join(root, "a.tar.gz"), 6);
  expect(spawnSync("sha256sum", ["--check", "a.tar.gz.sha256"], { cwd: root }).status).toBe(0);
});

it("upgrades beside the old build, and goes back to it", async () => {
  for (const version of ["1.0.0", "1.1.0", "1.0.0"]) {
    await smallArchive(version);
    expect(install("prefix").status).toBe(0);
    expect(readlinkSync(join(root, "prefix/bin/cloister"))).toContain(`/${version}-`);
  }
  expect(builds()).toHaveLength(2);
});

it("replaces no program of someone else's, and does not copy itself into itself", async () => {
  await smallArchive("1.0.0");
  write("prefix/bin/cloister", "mine");
  expect(install("prefix").stderr).toMatch(/is not a link/);
  expect(install("archive/here").stderr).toMatch(/inside the unpacked archive/);
  expect(install("--prefix", "x").status).toBe(2);
});

it("knows a SQLite that was compiled without optimisation", () => {
  const record = "build/Release/.deps/Release/obj.target/sqlite3/gen/sqlite3/sqlite3.o.d";
  expect(isOptimized(root)).toBe(true);
  write(record, "cmd := cc -o sqlite3.o -O3 -MMD  -c");
  expect(isOptimized(root)).toBe(true);
  write(record, "cmd := cc -o sqlite3.o -O3 -MMD -O0 -c");
  expect(isOptimized(root)).toBe(false);
});

it("carries no model that the given key did not sign", async () => {
  const { folder } = (await testModel("embedder")).bundle;
  const { publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  write("other.pub", publicKey.export({ type: "spki", format: "pem" }).toString());
  await expect(stageModels([folder], join(root, "other.pub"), root)).rejects.toThrow(/trust/);
  await expect(stageModels([folder], undefined, root)).rejects.toThrow(/--model-key/);
});
