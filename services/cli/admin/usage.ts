import type { Usage } from "../../../proto/cloister/admin/v1/admin_pb.ts";
import { totalsOf } from "../../admin/totals.ts";
import type { Dimension } from "../../store/usage-query.ts";
import { printJson, say } from "../output.ts";
import { printUsage } from "../usage-table.ts";
import { type Target, withAdmin } from "./connect.ts";

type Filters = { [Name in Exclude<Dimension, "key" | "day"> | "keyId" | "from" | "to"]?: string };

export async function usage(options: Target & Filters & { by: string; allCells?: true }): Promise<void> {
  const where = { ...options, key: options.keyId ?? "" };
  const { total, groups, truncated, cells, missing } = await withAdmin(options, (admin) =>
    admin.call("getUsage", { ...options, where }),
  );
  const named = groups.map((group) => ({ name: group.name, ...totalsOf(group) }));
  const report = { ...totalsOf(total as Usage), groups: named, truncated, cells, missing };
  if (options.json) printJson(report);
  else {
    printUsage(options.by, report);
    say(`Counted: ${cells.join(", ")}.`);
  }
  if (missing.length > 0) throw new Error(`Not counted, since they gave no answer: ${missing.join(", ")}.`);
}
