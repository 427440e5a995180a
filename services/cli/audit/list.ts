import { listedEvent } from "../../audit/export.ts";
import { UsageError } from "../../config/usage-error.ts";
import { printTable, timeOf } from "../admin/print.ts";
import { withCell } from "../cell.ts";
import { configOf } from "../home.ts";
import { positionOf, whatOf } from "../leaf-words.ts";
import { countOf } from "../numbers.ts";
import { printJson, say } from "../output.ts";
import { type FilterOptions, filterOf } from "./filter.ts";

const maxLimit = 10_000;

export async function list(
  options: FilterOptions & { limit: string; before?: string; after?: string; json?: true },
): Promise<void> {
  const limit = countOf("--limit", options.limit) as number;
  if (limit > maxLimit)
    throw new UsageError(`--limit is at most ${maxLimit}. For more, use \`cloister audit export\`.`);
  const [after, before] = (["after", "before"] as const).map((name) =>
    options[name] === undefined ? undefined : Number(positionOf(`--${name}`, options[name])),
  );
  const query = { ...filterOf(options), after, before, limit: limit + 1 };
  const found = await withCell(await configOf(options), async ({ get }) => (await get("store")).listLeaves(query));
  const [leaves, more] = [found.slice(0, limit), found.length > limit];
  const events = leaves.map((leaf) => listedEvent(leaf).event);
  if (options.json) return printJson({ events, more });
  printTable(leaves, {
    POSITION: ({ position }) => position,
    TIME: ({ atMs }) => timeOf(BigInt(atMs)),
    ID: ({ id }) => id,
    OUTCOME: ({ kind }) => kind,
    WHAT: whatOf,
  });
  if (more) say(`There are more: add ${after === undefined ? "--before" : "--after"} ${leaves.at(-1)?.position}.`);
}
