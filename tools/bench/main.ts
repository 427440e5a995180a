import { UsageError } from "../../services/config/usage-error.ts";

const benchmarks: Record<string, () => Promise<{ run(args: string[]): Promise<void> }>> = {
  console: (): Promise<typeof import("./console.ts")> => import("./console.ts"),
  council: (): Promise<typeof import("./council.ts")> => import("./council.ts"),
  device: (): Promise<typeof import("./device.ts")> => import("./device.ts"),
  fabric: (): Promise<typeof import("./fabric.ts")> => import("./fabric.ts"),
  workspace: (): Promise<typeof import("./workspace.ts")> => import("./workspace.ts"),
  local: (): Promise<typeof import("./local.ts")> => import("./local.ts"),
  proof: (): Promise<typeof import("./proof.ts")> => import("./proof.ts"),
  overload: (): Promise<typeof import("./overload.ts")> => import("./overload.ts"),
  soak: (): Promise<typeof import("./soak.ts")> => import("./soak.ts"),
};

async function main(args: string[]): Promise<void> {
  const [name = "-", ...rest] = args;
  if (name.startsWith("-")) return (await import("./compare.ts")).run(args);
  const benchmark = Object.hasOwn(benchmarks, name) ? benchmarks[name] : undefined;
  if (!benchmark) throw new UsageError(`Usage: npm run bench -- [${Object.keys(benchmarks).join("|")}] [options]`);
  return (await benchmark()).run(rest);
}

await main(process.argv.slice(2)).catch((error) => {
  if (!(error instanceof UsageError || String(error.code).startsWith("ERR_PARSE_ARGS"))) throw error;
  console.error(error.message);
  process.exitCode = 2;
});
