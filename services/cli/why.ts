import { explainRoute, type Question } from "../../cells/turn/why.ts";
import { listingsOf } from "../catalog.ts";
import { UsageError } from "../config/usage-error.ts";
import { withCell } from "./cell.ts";
import { type CellOption, configOf } from "./home.ts";
import { print, printJson } from "./output.ts";

export async function why(options: CellOption & Question & { json?: true }): Promise<void> {
  const config = await configOf(options);
  const explained = await withCell(config, async ({ get }) => {
    const policy = (await get("policy")).current;
    const { tier, region = null, clearance = null } = config.cell;
    const catalog = listingsOf(config, await get("modelSettings"));
    const site = { tier, region, clearance, catalog, cascade: config.cascade };
    if (options.label !== undefined && !policy.labels.includes(options.label.toLowerCase()))
      throw new UsageError(`--label takes one of: ${policy.labels.join(", ")}.`);
    return explainRoute(site, policy, options);
  });
  if (options.json) printJson(explained);
  else print(explained.explanation.join("\n"));
  if (explained.kind === "refused") process.exitCode = 1;
}
