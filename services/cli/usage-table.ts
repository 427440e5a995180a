import type { Totals, UsageReport } from "../store/usage-query.ts";
import { print, say } from "./output.ts";
import { table } from "./table.ts";

export function printUsage(by: string, report: UsageReport): void {
  const row = (name: string, { turns, inputTokens, cachedTokens, outputTokens, cost }: Totals): string[] => [
    name,
    ...[turns, inputTokens, cachedTokens, outputTokens, cost].map(String),
  ];
  const groups = (report.groups ?? []).map((group) => row(group.name || "(none)", group));
  print(
    table([[by.toUpperCase(), "TURNS", "INPUT", "OF IT CACHED", "OUTPUT", "COST"], ...groups, row("(all)", report)]),
  );
  if (report.truncated) say("Only 1,000 rows are shown. Narrow it with --workspace, --user, --from or --to.");
}
