import { dataFolderOf } from "../../config/data-folder.ts";
import { UsageError } from "../../config/usage-error.ts";
import { logKeyFiles } from "../../keys/log-key-files.ts";
import { rotateLogKey } from "../../keys/rotation.ts";
import { withCell } from "../cell.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, printJson, say } from "../output.ts";

export async function rotate(options: CellOption & { sharedKeys?: true; json?: true }): Promise<void> {
  const config = await configOf(options);
  const file = logKeyFiles(dataFolderOf(config).keys).current;
  const succession = await withCell(config, async ({ get }) => {
    const store = await get("store");
    if (!options.sharedKeys && (await store.countReplicas()) > 0) {
      throw new UsageError(
        `Replicas are running, and one that has its own copy of ${file} could sign no more. If all read this very file, pass --shared-keys. Otherwise stop them first.`,
      );
    }
    return rotateLogKey(config, store);
  });
  if (options.json) printJson(succession);
  else print(`From leaf ${succession.size} on, the log is signed by ${succession.to}.`);
  say(`Replace every other copy of ${file}, and give auditors what \`cloister trust\` prints now.`);
}
