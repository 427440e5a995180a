import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { cpuQuota, usableCores } from "./resources.ts";

function machine(files: Record<string, string>) {
  const root = mkdtempSync(join(tmpdir(), "cloister-cgroup-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `${text}\n`);
  }
  return root;
}

it("takes the tightest quota of a cgroup and its parents", () => {
  const root = machine({
    "proc/self/cgroup": "0::/pod/cell",
    "sys/fs/cgroup/pod/cpu.max": "150000 100000",
    "sys/fs/cgroup/pod/cell/cpu.max": "max 100000",
  });
  expect([cpuQuota(root), usableCores(root)]).toEqual([1.5, 1]);
});

it("reads cgroup v1, where a container sees its own group as the root", () => {
  const root = machine({
    "proc/self/cgroup": "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
  });
  expect([cpuQuota(root), usableCores(root)]).toEqual([0.5, 1]);
});

it("uses every core where there is no quota", () => {
  expect(usableCores(machine({}))).toBe(availableParallelism());
});
