// Which npm packages a built checkout runs on.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";

export const engines = ["cpu", "cuda", "vulkan", "none"] as const;
export type Engine = (typeof engines)[number];

/** `path` is the package's folder, from the checkout; `id` is `name@version`. */
export type Package = { path: string; name: string; id: string };

type Locked = {
  version: string;
  name?: string;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
  dev?: boolean;
};

/** They fetch or compile native code, which an installed copy never does. */
const buildOnly = ["prebuild-install", "cmake-js", "node-addon-api"];

/** The CPU's binaries go with every engine, for `device: cpu`. `cuda-ext` serves a host that has CUDA 12. */
function enginePackages(engine: Engine): string[] {
  const kinds = { none: [], cpu: [""], cuda: ["", "-cuda", "-cuda-ext"], vulkan: ["", "-vulkan"] }[engine];
  const binaries = kinds.map((kind) => `@node-llama-cpp/linux-${process.arch}${kind}`);
  return engine === "none" ? [] : ["node-llama-cpp", ...binaries];
}

/** The ids of the packages compiled into dist, from the notices that esbuild's and Vite's builds leave. */
export function inlinedPackages(checkout: string): string[] {
  const idsIn = (file: string, heading: RegExp): string[] => {
    const path = join(checkout, file);
    const text = existsSync(path) ? readFileSync(path, "utf8") : "";
    const ids = [...text.matchAll(heading)].map(([, name, version]) => `${name}@${version}`);
    if (ids.length === 0) throw new Error(`${file} lists no packages. Run \`npm ci\`, which also builds.`);
    return ids;
  };
  return [
    ...idsIn("dist/NOTICES.txt", /^-{80}\n\n(\S+) (\d\S*) \(/gm),
    ...idsIn("dist/console/NOTICES.txt", /^## (\S+) - (\d\S*)/gm),
  ];
}

/** Inlined packages are named only in strings, such as the code that Ajv can generate. */
function importedByDist(checkout: string): string[] {
  const inlined = new Set(inlinedPackages(checkout).map((id) => id.slice(0, id.lastIndexOf("@"))));
  const files = ["dist/services", "dist/chunks"].flatMap((folder) =>
    readdirSync(join(checkout, folder), { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(".js"))
      .map((file) => join(checkout, folder, file)),
  );
  const imports = /(?:from|import\(?|require\()\s*"((?:@[\w.-]+\/)?\w[\w.-]*)(\/[^"]*)?"/g;
  const names = files.flatMap((file) =>
    [...readFileSync(file, "utf8").replaceAll("\\\n", "").matchAll(imports)]
      .filter(([, name, inside]) => !(inside && inlined.has(name as string)))
      .map(([, name]) => name as string),
  );
  return [...new Set(names)].filter((name) => !isBuiltin(name));
}

/** The packages that dist loads from node_modules, with all that they depend on. */
export function externalPackages(checkout: string, engine: Engine): Package[] {
  const locked: Record<string, Locked> = JSON.parse(readFileSync(join(checkout, "package-lock.json"), "utf8")).packages;
  const found = new Map<string, Package>();

  function locate(name: string, from: string): string | undefined {
    const path = join(from, "node_modules", name);
    if (locked[path]) return existsSync(join(checkout, path)) ? path : undefined;
    return from ? locate(name, from.slice(0, Math.max(0, from.lastIndexOf("/node_modules/")))) : undefined;
  }

  function add(name: string, from = ""): void {
    const path = locate(name, from);
    if (!path) throw new Error(`${name} is not installed, or does not exist for linux-${process.arch}.`);
    if (found.has(path)) return;
    const entry = locked[path] as Locked;
    const { version } = JSON.parse(readFileSync(join(checkout, path, "package.json"), "utf8"));
    if (version !== entry.version) throw new Error(`${path} is ${version}, not the locked version. Run \`npm ci\`.`);
    found.set(path, { path, name, id: `${entry.name ?? name}@${version}` });
    const peers = Object.keys(entry.peerDependencies ?? {}).filter(
      (peer) => !entry.peerDependenciesMeta?.[peer]?.optional,
    );
    const optional = Object.keys(entry.optionalDependencies ?? {}).filter(
      (each) => !each.startsWith("@node-llama-cpp/") && locate(each, path),
    );
    for (const needed of [...Object.keys(entry.dependencies ?? {}), ...peers, ...optional])
      if (!buildOnly.includes(needed)) add(needed, path);
  }

  // Libraries also try to load helpers that nothing installs, such as pg-native.
  const installed = (name: string): boolean =>
    locked[`node_modules/${name}`] !== undefined && !locked[`node_modules/${name}`]?.dev;
  for (const name of importedByDist(checkout)) if (name !== "node-llama-cpp" && installed(name)) add(name);
  for (const name of enginePackages(engine)) add(name);
  return [...found.values()];
}
