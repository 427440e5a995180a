// Finds the programs that the tests run, and installs those that are missing. It needs no dependency.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const script = fileURLToPath(import.meta.url);
const cache = join(dirname(script), "../.cache/programs");
const isRoot = process.getuid?.() === 0;

const packages = {
  "nats-server": { conda: "nats-server", apt: "nats-server", brew: "nats-server" },
  "redis-server": { conda: "redis-server", apt: "redis-server", brew: "redis" },
  postgres: { conda: "postgresql", apt: "postgresql", brew: "postgresql@17" },
  chromium: { apt: "chromium", brew: "chromium" },
  grpcurl: { conda: "grpcurl", brew: "grpcurl" },
  helm: { conda: "kubernetes-helm" },
  "kube-apiserver": { conda: "kubernetes-server" },
  etcd: { conda: "etcd", apt: "etcd-server", brew: "etcd" },
  prometheus: { conda: "prometheus", debs: ["prometheus"], apt: "prometheus", brew: "prometheus" },
  // conda-forge's Prometheus comes without it. Debian gave it a package of its own after bookworm.
  promtool: { debs: ["promtool", "prometheus"], apt: "prometheus", brew: "prometheus" },
};

/** The `bin` of each entry of `folder` that starts with `prefix`, the highest version first. */
function binsIn(folder, prefix = "") {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.startsWith(prefix))
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
    .map((name) => join(folder, name, "bin"));
}

export function findProgram(name) {
  const folders = [
    ...(process.env.PATH ?? "").split(delimiter).filter(Boolean),
    ...["/usr/sbin", "/usr/local/sbin", "/usr/local/bin", "/opt/homebrew/bin", join(homedir(), "go/bin")],
    ...binsIn("/usr/lib/postgresql"),
    ...binsIn("/usr", "pgsql-"),
    ...binsIn("/opt/homebrew/opt", "postgresql"),
    ...binsIn("/usr/local/opt", "postgresql"),
    ...binsIn(cache),
  ];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** Standard output is kept for the tests. */
function run(program, args, env = {}) {
  return spawnSync(program, args, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env }, timeout: 300_000 });
}

function openToAll(folder) {
  return (statSync(folder).mode & 1) === 1 && (dirname(folder) === folder || openToAll(dirname(folder)));
}

/** Each gets its own environment, so that one which the channel lacks for this platform stops no other. */
function installFromConda(micromamba, name) {
  if (!packages[name].conda) return;
  // PostgreSQL does not run as root, and its user could not reach a checkout under /root.
  if (name === "postgres" && isRoot && !openToAll(dirname(script))) return;
  console.error(`Installing ${name} from conda-forge into ${cache}.`);
  const where = ["--root-prefix", join(cache, ".micromamba"), "--prefix", join(cache, name)];
  run(micromamba, ["create", "-y", "-q", ...where, "--override-channels", "-c", "conda-forge", packages[name].conda]);
}

/** Takes one program out of its package, which needs no root and starts no service. */
function unpackFromDeb(name) {
  const folder = join(cache, name);
  mkdirSync(join(folder, "bin"), { recursive: true });
  console.error(`Unpacking ${name} from its Debian package into ${cache}.`);
  if (isRoot) run("apt-get", ["update", "-qq"]);
  const unpack = `cd "$0" && apt-get download -qq "$1" 2>/dev/null && dpkg-deb --fsys-tarfile "$1"_*.deb |
    tar -x --strip-components=2 "./usr/bin/$2"; rm -f "$0"/*.deb`;
  for (const deb of packages[name].debs) if (!findProgram(name)) run("sh", ["-c", unpack, folder, deb, name]);
}

function installFromApt(names) {
  console.error(`Installing ${names.join(", ")} with apt-get.`);
  run("apt-get", ["update", "-qq"]);
  run("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...names], { DEBIAN_FRONTEND: "noninteractive" });
}

function main() {
  const missing = () => Object.keys(packages).filter((name) => !findProgram(name));
  const wanted = (manager) => missing().flatMap((name) => packages[name][manager] ?? []);
  const micromamba = findProgram("micromamba");
  if (micromamba) for (const name of missing()) installFromConda(micromamba, name);
  if (findProgram("apt-get")) for (const name of missing()) if (packages[name].debs) unpackFromDeb(name);
  if (isRoot && findProgram("apt-get") && wanted("apt").length > 0) installFromApt(wanted("apt"));
  if (missing().length === 0) return;

  console.error(`The tests need ${missing().join(", ")}. Install micromamba and run this again, or:`);
  console.error(`  brew install ${wanted("brew").join(" ")}`);
  if (wanted("apt").length > 0) console.error(`  sudo apt-get install ${wanted("apt").join(" ")}`);
  if (missing().includes("grpcurl")) console.error("  go install github.com/fullstorydev/grpcurl/cmd/grpcurl@latest");
  process.exit(1);
}

if (process.argv[1] && existsSync(process.argv[1]) && realpathSync(process.argv[1]) === script) main();
