const benchmarks: Record<string, () => Promise<{ run(args: string[]): Promise<void> }>> = {
  console: (): Promise<typeof import("./console.ts")> => import("./console.ts"),
  council: (): Promise<typeof import("./council.ts")> => import("./council.ts"),
  device: (): Promise<typeof import("./device.ts")> => import("./device.ts"),
  fabric: (): Promise<typeof import("./fabric.ts")> => import("./fabric.ts"),
  workspace: (): Promise<typeof import("./workspace.ts")> => import("./workspace.ts"),
  local: (): Promise<typeof import("./local.ts")> => import("./local.ts"),
  proof: (): Promise<typeof import("./proof.ts")> => import("./proof.ts"),
  relay: (): Promise<typeof import("./relay.ts")> => import("./relay.ts"),
};

const [name = "", ...args] = process.argv.slice(2);
const benchmark = Object.hasOwn(benchmarks, name) ? benchmarks[name] : undefined;
if (benchmark) await (await benchmark()).run(args);
else {
  console.error(`Usage: npm run bench -- ${Object.keys(benchmarks).join("|")} [options]`);
  process.exitCode = 2;
}
