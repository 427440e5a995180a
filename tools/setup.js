// Installs what is missing, and builds. It runs before any dependency exists.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";
import { createRequire } from "node:module";

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Cloister needs Node.js 20.19 or later, and this is ${process.versions.node}.`);
  process.exit(2);
}

/** Standard output is kept for what Cloister itself prints. */
function run(command) {
  try {
    execSync(command, { stdio: ["ignore", 2, 2] });
  } catch {
    console.error(`\`${command}\` failed.`);
    process.exit(1);
  }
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

if (installed()) run("npm run --silent build");
else {
  console.error("Installing dependencies. This takes a few minutes, once.");
  // Its `prepare` step builds.
  run("npm ci --include=dev --include=optional --no-audit --no-fund");
}
