import { existsSync, readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { dirname, join } from "node:path";

/** The cores that this process may use. Threads beyond a CPU quota spin while their siblings are throttled. */
export function usableCores(root = "/"): number {
  return Math.max(1, Math.min(availableParallelism(), Math.floor(cpuQuota(root))));
}

/** Half of the machine's memory, or of the container's. */
export function defaultMemoryBudgetBytes(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY) / 2);
}

/** In cores: the tightest of this cgroup and those above it. Node.js 20 counts only CPU affinity. */
export function cpuQuota(root: string): number {
  const read = (...path: string[]): string =>
    existsSync(join(root, ...path)) ? readFileSync(join(root, ...path), "utf8") : "";
  let cores = Number.POSITIVE_INFINITY;
  for (const line of read("proc/self/cgroup").split("\n")) {
    const [, controllers, path] = line.split(":");
    if (controllers === undefined || path === undefined) continue;
    if (controllers !== "" && !controllers.split(",").includes("cpu")) continue;
    for (let group = path; ; group = dirname(group)) {
      const [quota, period] =
        controllers === ""
          ? read("sys/fs/cgroup", group, "cpu.max").split(" ")
          : ["cpu.cfs_quota_us", "cpu.cfs_period_us"].map((file) => read("sys/fs/cgroup/cpu", group, file));
      if (Number(quota) > 0 && Number(period) > 0) cores = Math.min(cores, Number(quota) / Number(period));
      if (group === dirname(group)) break;
    }
  }
  return cores;
}
