import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { checkout } from "./cell.ts";
import { programOf } from "./kubernetes-chart.ts";

export type Mount = { from: string; to: string; writable?: boolean };

export type Sandbox = {
  /** An empty folder, which becomes its root. */
  root: string;
  mounts: Mount[];
  /** Names that resolve, all to loopback. */
  hosts: string[];
  uid: number;
  gid: number;
  env: Record<string, string>;
  command: string[];
};

/** Arguments: the root, then `ro` or `rw`, a source and a target for each mount, then `--` and the command. */
const mounting = `
root=$1; shift
mount --bind "$root" "$root"
while [ "$1" != -- ]; do
  mount --rbind "$2" "$root$3"
  [ "$1" = rw ] || mount -o remount,bind,ro "$root$3"
  shift 3
done; shift
mount -o remount,bind,ro "$root"
exec "$@"`;

/** What stands for the images: this machine's programs, and the built product. */
function imageMounts(root: string): Mount[] {
  const system = ["/usr", "/bin", "/lib", "/lib64"].filter(fs.existsSync);
  const links = system.filter((path) => fs.lstatSync(path).isSymbolicLink());
  for (const path of links) fs.symlinkSync(fs.readlinkSync(path), root + path);
  fs.mkdirSync(join(root, "opt/bin"), { recursive: true });
  const node = `/opt/node/bin/node ${process.env.CLOISTER_TEST_NODE_FLAGS ?? ""}`;
  const launcher = `#!/bin/sh\nexec ${node} /opt/cloister/dist/services/cli/main.js "$@"\n`;
  fs.writeFileSync(join(root, "opt/bin/cloister"), launcher, { mode: 0o755 });
  return [
    ...system.filter((path) => !links.includes(path)).map((path) => ({ from: path, to: path })),
    ...["/dev", "/proc", "/sys"].map((path) => ({ from: path, to: path, writable: true })),
    ...["dist", "assets", "package.json", "node_modules"].map((name) => ({
      from: join(checkout, name),
      to: `/opt/cloister/${name}`,
    })),
    { from: dirname(dirname(fs.realpathSync(process.execPath))), to: "/opt/node" },
    { from: programOf("nats-server"), to: "/opt/bin/nats-server" },
  ];
}

/** A mount point that is inside another mount has to be made in that one's source. */
function makeMountPoint(root: string, { from, to }: Mount, earlier: Mount[]): void {
  const outer = earlier.findLast((each) => to.startsWith(`${each.to}/`));
  const point = outer ? outer.from + to.slice(outer.to.length) : root + to;
  const isFolder = fs.statSync(from).isDirectory();
  fs.mkdirSync(isFolder ? point : dirname(point), { recursive: true });
  if (!isFolder) fs.writeFileSync(point, "");
}

/**
 * Runs a command with a read-only root, as a user who has no capability and no entry in /etc/passwd. One user
 * namespace makes the mounts, and a second inside it gives up the right to. The network is this machine's.
 */
export function startSandbox({ root, hosts, uid, gid, env, command, ...own }: Sandbox): ChildProcessWithoutNullStreams {
  const mounts = [...imageMounts(root), ...own.mounts];
  fs.mkdirSync(join(root, "etc"));
  fs.writeFileSync(join(root, "etc/hosts"), ["localhost", ...hosts].map((name) => `127.0.0.1 ${name}\n`).join(""));
  fs.writeFileSync(join(root, "etc/nsswitch.conf"), "hosts: files\n");
  for (const [at, mount] of mounts.entries()) makeMountPoint(root, mount, mounts.slice(0, at));

  const unshare = programOf("unshare");
  const variables = Object.entries({ PATH: "/opt/bin:/usr/bin:/bin", ...env }).map((pair) => pair.join("="));
  return spawn(unshare, [
    ...["--user", "--map-root-user", "--mount", "/bin/sh", "-ec", mounting, "sandbox", root],
    ...mounts.flatMap(({ from, to, writable }) => [writable ? "rw" : "ro", from, to]),
    ...["--", unshare, "--user", `--map-user=${uid}`, `--map-group=${gid}`, `--root=${root}`, "--wd=/"],
    ...["/usr/bin/env", "-i", ...variables, ...command],
  ]);
}
