import { idSchema } from "../../../cells/policy/words.ts";
import { UsageError } from "../../config/usage-error.ts";
import { dropLeftover } from "../../moving/leftover.ts";
import { Move, type Moved } from "../../moving/new-home.ts";
import type { MovingParts } from "../../moving/parts.ts";
import { withCell } from "../cell.ts";
import { confirm } from "../confirm.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, printJson, say } from "../output.ts";
import { copyProgress } from "../store/progress.ts";

type Options = CellOption & { from?: string; empty?: true; yes?: true; json?: true };

export async function move(workspace: string, options: Options): Promise<void> {
  const { from, empty, yes = false } = options;
  const wishes = {
    workspace,
    from,
    empty,
    confirm: (question: string): Promise<void> => confirm(question, yes),
    onProgress: copyProgress(),
  };
  const moved = await withParts(workspace, options, (parts) => new Move(parts, wishes).run());
  if (options.json) return printJson(moved);
  print(describe(moved) + (moved.receipt ? ` Receipt: ${moved.receipt}` : ""));
  for (const cell of moved.alsoOn)
    say(
      `${cell} has another copy of ${workspace}, which is not served. To delete it, run \`cloister workspace drop ${workspace}\` there.`,
    );
  for (const { cell, notVacuumed } of moved.cleared) {
    say(`${cell} has deleted its copy.`);
    sayNotVacuumed(cell, notVacuumed);
  }
}

export async function drop(workspace: string, options: Options): Promise<void> {
  const result = await withParts(workspace, options, (parts) =>
    dropLeftover(parts, workspace, (question) => confirm(question, options.yes ?? false)),
  );
  if (options.json) return printJson(result);
  const { cell, dropped, receipt, notVacuumed } = result;
  print(
    dropped
      ? `Deleted the copy of ${workspace} on ${cell}. Receipt: ${receipt}`
      : `${cell} has no copy of ${workspace}.`,
  );
  sayNotVacuumed(cell, notVacuumed);
}

async function withParts<Result>(
  workspace: string,
  options: Options,
  use: (parts: MovingParts) => Promise<Result>,
): Promise<Result> {
  if (!idSchema.safeParse(workspace).success) throw new UsageError("Name the workspace by its id in the policy.");
  const config = { ...(await configOf(options)), logLevel: "error" } as const;
  if (!config.fabric) throw new UsageError("This cell's cell.yaml has no `fabric`, so there is no other home.");
  // With the store on its own thread, a long write does not silence the link.
  return withCell(
    config,
    async ({ get }) => use({ node: (await get("fabric")) as MovingParts["node"], store: await get("store") }),
    { brief: false },
  );
}

function sayNotVacuumed(cell: string, tables: string[]): void {
  if (tables.length > 0)
    say(`Run VACUUM ANALYZE in the store of ${cell} on ${tables.join(", ")}, which did not finish.`);
}

function describe({ workspace, home, from, outcome }: Moved): string {
  return {
    moved: `Moved ${workspace} from ${from} to ${home}.`,
    stayed: `${workspace} stays on ${home}.`,
    emptied: `${workspace} starts empty on ${home}.`,
    already_here: `${workspace} is on ${home} already.`,
  }[outcome];
}
