// Installs what is missing, and builds. It runs before any dependency exists.
// With --tests it also gets the programs and models that the tests run, while the rest is going on.
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createRequire } from "node:module";

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Cloister needs Node.js 20.19 or later, and this is ${process.versions.node}.`);
  process.exit(2);
}

/** Says whether it succeeded. Standard output is kept for what Cloister itself prints. */
async function run(command) {
  const [status] = await once(spawn(command, { shell: true, stdio: ["ignore", 2, 2] }), "exit");
  if (status === 0) return true;
  console.error(`\`${command}\` failed.`);
  process.exitCode = 1;
  return false;
}

function installed() {
  try {
    const require = createRequire(import.meta.url);
    // Fails if development packages were left out, or if the native module is for another version of Node.js.
    require.resolve("vitest/package.json");
    execSync(`"${process.execPath}" -e "new (require('better-sqlite3'))(':memory:')"`, { stdio: "ignore" });
    return statSync("node_modules/.package-lock.json").mtimeMs + 5000 > statSync("package-lock.json").mtimeMs;
  } catch {
    return false;
  }
}

function install() {
  console.error("Installing dependencies. This takes a few minutes, once.");
  return run("npm ci --include=dev --include=optional --ignore-scripts --no-audit --no-fund");
}

const forTests = process.argv.includes("--tests");
const ready = installed();
if (forTests) run("node tools/servers.js");
if (ready || (await install())) {
  // The one install script that package.json allows. Where it compiles SQLite, it leaves cores free for the rest.
  if (!ready) run("npm rebuild better-sqlite3");
  if (forTests) run("node --import tsx test/support/pull-models.ts");
  run("npm run --silent build");
}
