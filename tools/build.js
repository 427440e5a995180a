// Builds dist. package.json names the entries: programs under `bin` and `imports`, libraries under `exports`.
import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const esbuildProgram = `@esbuild/${process.platform}-${process.arch}`;

/** The programs of esbuild and TypeScript are optional packages, so `--omit=optional` leaves them out with the engine. */
const minimal = !existsSync("node_modules/@esbuild");

/** Gets that one package, and holds it to the digest that the locked esbuild gives for it. */
function fetchEsbuild() {
  const { version, "esbuild.binaryHashes": digests } = JSON.parse(
    readFileSync("node_modules/esbuild/package.json", "utf8"),
  );
  const prefix = `node_modules/.cache/esbuild-${version}`;
  const file = `${esbuildProgram}/${process.platform === "win32" ? "esbuild.exe" : "bin/esbuild"}`;
  const path = resolve(prefix, "node_modules", file);
  if (!existsSync(path))
    execSync(
      `npm install --prefix ${prefix} --no-save --ignore-scripts --no-audit --no-fund ${esbuildProgram}@${version}`,
      { stdio: ["ignore", 2, 2] },
    );
  if (createHash("sha256").update(readFileSync(path)).digest("hex") !== digests[file])
    throw new Error(`${path} is not the program of esbuild ${version}.`);
  return path;
}

if (minimal) process.env.ESBUILD_BINARY_PATH ??= fetchEsbuild();
const { build } = await import("esbuild");

const manifest = JSON.parse(readFileSync("package.json", "utf8"));

/** Every other package is inlined, since Node.js takes far longer to find and link many files than to read one. */
const external = [
  // Native, or optional.
  "better-sqlite3",
  "node-llama-cpp",
  "pg-cloudflare",
  "pg-native",
  "sodium-native",
  // They read files from their own folders.
  "@grpc/reflection",
  "@grpc/grpc-js",
  // Large, and seldom loaded.
  "@opentelemetry/sdk-node",
  "@opentelemetry/resources",
  "mammoth",
  "unpdf",
];

/** Zod's `z` holds its messages in some fifty languages, and imports the English ones by another path. */
const englishZod = {
  name: "english-zod",
  setup({ onLoad }) {
    onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
  },
};

/** Nothing here uses undici's cookies, whose import loads Node.js's own copy of undici and compiles its parser too. */
const undiciWithoutCookies = {
  name: "undici-without-cookies",
  setup({ onLoad }) {
    onLoad({ filter: /undici[\\/]lib[\\/]web[\\/]cookies[\\/]index\.js$/ }, () => ({
      contents: "module.exports = {};",
    }));
  },
};

const common = {
  bundle: true,
  format: "esm",
  target: "node20.19",
  outbase: ".",
  outdir: "dist",
  sourcemap: true,
  sourcesContent: false,
  metafile: true,
  write: false,
  logLevel: "warning",
};

/** Each is built alone: shared code would be cut into more and smaller chunks. */
function buildProgram(source) {
  return build({
    ...common,
    entryPoints: [source],
    platform: "node",
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
    external,
    plugins: [englishZod, undiciWithoutCookies],
    // V8 keeps the text of every module in memory. Names stay, for stack traces.
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: "none",
    // For the inlined CommonJS packages.
    banner: { js: 'import{createRequire as requireFrom}from"node:module";const require=requireFrom(import.meta.url);' },
  });
}

function buildLibrary(source) {
  return build({ ...common, entryPoints: [source], platform: "neutral", packages: "external" });
}

function sourcesOf(targets = {}) {
  return Object.values(targets).flatMap(
    (path) => path.match(/(?<=^(\.\/)?dist\/).+(?=\.js$)/g)?.map((s) => `${s}.ts`) ?? [],
  );
}

/** A package without a licence file has its terms in its README, or at the head of its code. */
function termsOf(folder, inputs) {
  const read = (names) =>
    readdirSync(folder)
      .filter((file) => names.test(file))
      .map((file) => readFileSync(join(folder, file), "utf8").trim());
  const files = read(/^(licen[cs]e|copying|(copyright)?notice)/i);
  if (files.length > 0) return files;
  const sections = read(/^readme/i).flatMap((text) => text.match(/^#+ licen[cs]e[\s\S]*/im) ?? []);
  const heads = inputs
    .filter((path) => path.startsWith(`${folder}/`))
    .flatMap((path) => readFileSync(path, "utf8").match(/^\/\/ Copyright.*(\n\/\/.*)*/gm) ?? []);
  return [...new Set([...sections, ...heads])];
}

function noticeOf(folder, inputs) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const by = author ? `, by ${author.name ?? author}` : "";
  return [`${name} ${version} (${license}${by})`, ...termsOf(folder, inputs)].join("\n\n");
}

function noticesOf(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/g) ?? []));
  const notices = [
    "The programs in this folder include these packages.",
    ...[...folders].sort().map((folder) => noticeOf(folder, inputs)),
  ];
  return { path: resolve("dist/NOTICES.txt"), contents: Buffer.from(`${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`) };
}

/** Leaves alone what has not changed, because a running cell may be about to load it. */
function replaceDist(files) {
  mkdirSync("dist", { recursive: true });
  const found = readdirSync(resolve("dist"), { recursive: true, withFileTypes: true });
  const stale = new Set(found.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name)));
  for (const { path, contents } of new Map(files.map((file) => [file.path, file])).values()) {
    if (stale.delete(path) && readFileSync(path).equals(contents)) continue;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, contents);
  }
  for (const path of stale) if (!path.startsWith(resolve("dist/console"))) rmSync(path);
}

const programs = [...sourcesOf(manifest.bin), ...sourcesOf(manifest.imports)];
const libraries = sourcesOf(manifest.exports);
const results = await Promise.all([...programs.map(buildProgram), ...libraries.map(buildLibrary)]);
replaceDist([...results.flatMap(({ outputFiles }) => outputFiles), noticesOf(results)]);
for (const path of Object.values(manifest.bin)) chmodSync(path, 0o755);
if (minimal)
  console.error(
    "Built without optional packages: there is no console, and there are no type declarations for cloister/verify.",
  );
else
  for (const command of ["tsc -p tsconfig.build.json", "vite build services/console"])
    execSync(command, { stdio: "inherit" });
