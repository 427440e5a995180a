// Lays out what runs. The archive and the image are both this folder.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { NodeBinary } from "./node-binary.ts";
import type { Package } from "./packages.ts";

/** Source maps, types, history, and other packages, which are copied only if they are needed. */
const neverRuns = /\.(map|[cm]?ts|tsbuildinfo)$|(^|\/)(change(log|s)|history)\.md$|^node_modules$/i;

const unusedIn: [name: RegExp, path: RegExp][] = [
  [/^better-sqlite3$/, /^(deps|src)$|^build\/(?!Release(\/better_sqlite3\.node)?$)/],
  [/^sodium-native$/, new RegExp(`^extensions$|^prebuilds/(?!linux-${process.arch}(/|$))`)],
  [/^node-llama-cpp$/, /^templates$|^llama\/(gitRelease\.bundle|localBuilds|llama\.cpp)$/],
  // Builds for bundlers and browsers.
  [/^@opentelemetry\//, /^build\/(esm|esnext)$/],
  [/^mammoth$/, /^mammoth\.browser|^test$/],
];

/** Follows links, and leaves everything readable by any user. `skip` gets paths relative to `from`. */
export function copyTree(from: string, to: string, skip: (path: string) => boolean = () => false, path = ""): void {
  const [source, target] = [join(from, path), join(to, path)];
  const stats = statSync(source);
  if (stats.isDirectory()) {
    for (const name of readdirSync(source)) if (!skip(join(path, name))) copyTree(from, to, skip, join(path, name));
    return;
  }
  mkdirSync(dirname(target), { recursive: true });
  copyFileSync(source, target);
  chmodSync(target, stats.mode & 0o100 ? 0o755 : 0o644);
}

export function stageProgram(checkout: string, to: string, packages: Package[], node: NodeBinary | undefined): void {
  const copy = (path: string, skip?: (path: string) => boolean): void =>
    copyTree(join(checkout, path), join(to, path), skip);
  for (const path of ["package.json", "LICENSE", "assets"]) copy(path);
  // dist/cells is the library for npm's users.
  copy("dist", (path) => path === "cells" || neverRuns.test(path));
  for (const { name, path } of packages) {
    const unused = [neverRuns, ...unusedIn.filter(([which]) => which.test(name)).map(([, files]) => files)];
    copy(path, (file) => unused.some((pattern) => pattern.test(file)));
  }
  copyTree(join(checkout, "tools/bundle/launcher.sh"), join(to, "bin/cloister"));
  chmodSync(join(to, "bin/cloister"), 0o755);
  if (!node) return;
  copyTree(node.program, join(to, "node/node"));
  copyTree(node.licence, join(to, "node/LICENSE"));
}

/** Only what git tracks, where there is a repository: a trial of Compose or Helm may have left keys in these folders. */
export function stageManual(checkout: string, to: string): void {
  const wanted = ["README.md", "CHANGELOG.md", "SECURITY.md", "docs", "schemas", "helm", "deploy"];
  const paths = existsSync(join(checkout, ".git"))
    ? execFileSync("git", ["ls-files", "-z", ...wanted], { cwd: checkout, encoding: "utf8" }).split("\0")
    : wanted;
  for (const path of paths)
    if (path && existsSync(join(checkout, path))) copyTree(join(checkout, path), join(to, path));
}
