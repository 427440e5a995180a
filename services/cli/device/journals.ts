import { alarmText } from "../../../cells/device/heads.ts";
import type { Composition } from "../../compose.ts";
import { UsageError } from "../../config/usage-error.ts";
import { exportJournal } from "../../device/export.ts";
import { headOf, openDeviceJournal, resetHead, takeIn } from "../../device/heads.ts";
import { syncDevice } from "../../device/sync.ts";
import { withCell } from "../cell.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, printJson, say } from "../output.ts";
import { readJson } from "../proof/verify.ts";
import { table } from "../table.ts";

type Options = CellOption & { json?: true };

async function on(options: CellOption, use: (parts: Composition) => Promise<void>): Promise<void> {
  await withCell({ ...(await configOf(options)), logLevel: "error" }, use);
}

export function journal(options: CellOption & { words: boolean }): Promise<void> {
  return on(options, async (parts) => printJson(await exportJournal(parts, { words: options.words })));
}

export function sync(options: Options): Promise<void> {
  return on(options, async (parts) => {
    const synced = await syncDevice(parts);
    if (options.json) return printJson(synced);
    print(`The fabric holds the head of this journal, at ${synced.head.size} steps.`);
    for (const { kind, version } of synced.adopted) print(`Installed version ${version} of the ${kind}.`);
  });
}

export function receive(file: string, options: CellOption): Promise<void> {
  return on(options, async ({ get }) => {
    const [untrusted, fabric] = [await readJson(file), await get("fabric")];
    if (!fabric) throw new UsageError("Only a cell of a fabric takes in a journal. Name one with --config.");
    // This brings the newest revocations.
    await get("policy");
    const offered = openDeviceJournal(fabric.authority, untrusted);
    const { cell, size, alarm } = await takeIn(await get("store"), offered, true);
    if (alarm) throw new Error(alarmText(cell, alarm));
    if (offered.head.size < size) say("This file is older than the head, and changed nothing.");
    print(`The head of ${cell} is at ${size} steps.`);
  });
}

export function heads(device: string | undefined, options: Options): Promise<void> {
  return on(options, async ({ get }) => {
    const all = (await (await get("store")).readEvidence("device", device)).map(({ value }) => value);
    if (device !== undefined) {
      const [head] = all;
      if (!head) throw new UsageError(`This cell holds no head of ${device}.`);
      if (head.alarm) say(alarmText(device, head.alarm));
      return printJson(head);
    }
    if (options.json) return printJson({ heads: all });
    const rows = all.map(({ cell, size, hash, alarm }) => [cell, `${size}`, hash.slice(0, 12), alarm?.kind ?? ""]);
    print(table([["DEVICE", "STEPS", "HEAD", "ALARM"], ...rows]));
  });
}

export function reset(device: string, options: CellOption): Promise<void> {
  return on(options, async ({ get }) => {
    const store = await get("store");
    if (!(await headOf(store, device)).alarm) throw new UsageError(`This cell has no alarm about ${device}.`);
    await resetHead(store, device);
    print(`Cleared the alarm. The next journal of ${device} is taken as its first.`);
  });
}
