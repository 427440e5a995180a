import { z } from "zod";
import { UsageError } from "../config/usage-error.ts";
import type { Dimension } from "../store/usage-query.ts";
import { withCell } from "./cell.ts";
import { type CellOption, configOf } from "./home.ts";
import { printJson } from "./output.ts";
import { printUsage } from "./usage-table.ts";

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
  if (options.json) printJson(report);
  else printUsage(by, report);
}
