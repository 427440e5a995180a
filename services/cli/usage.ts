import { z } from "zod";
import { UsageError } from "../config/usage-error.ts";
import type { Dimension, Totals } from "../store/usage-query.ts";
import { withCell } from "./cell.ts";
import { type CellOption, configOf } from "./home.ts";
import { print, printJson, say } from "./output.ts";
import { table } from "./table.ts";

type Options = CellOption & {
  by: Dimension;
  workspace?: string;
  user?: string;
  from?: string;
  to?: string;
  json?: true;
};

export async function usage({ by, workspace, user, from, to, ...options }: Options): Promise<void> {
  if (!z.array(z.iso.date().optional()).safeParse([from, to]).success)
    throw new UsageError("--from and --to take a day as YYYY-MM-DD.");
  const report = await withCell(await configOf(options), async ({ get }) =>
    (await get("store")).readUsage({ where: { workspace, user }, by, from, to }),
  );
  if (options.json) return printJson(report);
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
