import { withCell } from "../cell.ts";
import { type CellOption, configOf } from "../home.ts";
import { printJson } from "../output.ts";

export async function receipt(id: string, options: CellOption): Promise<void> {
  const found = await withCell(await configOf(options), async ({ get }) => {
    // Opening the journal gives the turns of a crashed process their receipts.
    await get("journal");
    return (await get("store")).findLeaf(id);
  });
  if (!found) throw new Error("This cell has no receipt of that id.");
  printJson(found.bundle);
}

export async function trust(options: CellOption): Promise<void> {
  printJson(await withCell(await configOf(options), async ({ get }) => (await get("trust"))()));
}
