import { stateOf } from "../../../cells/proof/observe.ts";
import { withCell } from "../cell.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, printJson } from "../output.ts";

export async function checkpoint(options: CellOption & { of?: string; witnessed?: boolean }): Promise<void> {
  await withCell(await configOf(options), async ({ get }) => {
    const store = await get("store");
    if (options.witnessed) {
      for (const { name, value } of await store.readEvidence("witnessed"))
        printJson({ log: name, state: stateOf(value), ...value });
      return;
    }
    const note =
      options.of === undefined
        ? await store.latestCheckpoint()
        : (await store.readEvidence("witnessed", options.of))[0]?.value.checkpoint;
    if (!note)
      throw new Error(`This cell holds no checkpoint of ${options.of}. --witnessed lists those that it holds.`);
    print(note.trimEnd());
  });
}
