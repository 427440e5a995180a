import { idSchema } from "../../cells/policy/words.ts";
import { UsageError } from "../config/usage-error.ts";
import { Move, type Moved } from "../moving/new-home.ts";
import { withCell } from "./cell.ts";
import { confirm } from "./confirm.ts";
import { type CellOption, configOf } from "./home.ts";
import { print, printJson, say } from "./output.ts";
import { copyProgress } from "./store-progress.ts";

type Options = CellOption & { from?: string; empty?: true; yes?: true; json?: true };

export async function move(workspace: string, options: Options): Promise<void> {
  if (!idSchema.safeParse(workspace).success) throw new UsageError("Name the workspace by its id in the policy.");
  const { from, empty, yes = false } = options;
  const config = { ...(await configOf(options)), logLevel: "error" } as const;
  if (!config.fabric) throw new UsageError("This cell's cell.yaml has no `fabric`, so there is no other home.");
  const wishes = {
    workspace,
    from,
    empty,
    confirm: (question: string): Promise<void> => confirm(question, yes),
    onProgress: copyProgress(),
  };
  // With the store on its own thread, a long write does not silence the link.
  const moved = await withCell(
    config,
    async ({ get }) => {
      const [node, store] = [await get("fabric"), await get("store")];
      return new Move({ node: node as NonNullable<typeof node>, store }, wishes).run();
    },
    { brief: false },
  );
  if (options.json) return printJson(moved);
  print(describe(moved) + (moved.receipt ? ` Receipt: ${moved.receipt}` : ""));
  for (const cell of moved.alsoOn)
    say(`${cell} has another copy of ${workspace}, which may be newer. It was left as it is.`);
  for (const { cell, notVacuumed } of moved.cleared) {
    say(`${cell} has deleted its copy.`);
    if (notVacuumed.length > 0) say(`Run VACUUM ANALYZE there on ${notVacuumed.join(", ")}, which did not finish.`);
  }
}

function describe({ workspace, home, from, outcome }: Moved): string {
  return {
    moved: `Moved ${workspace} from ${from} to ${home}.`,
    stayed: `${workspace} stays on ${home}.`,
    emptied: `${workspace} starts empty on ${home}.`,
    already_here: `${workspace} is on ${home} already.`,
  }[outcome];
}
