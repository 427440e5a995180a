import type { JournalFile, JournalHead } from "../../cells/device/chain.ts";
import { alarmText } from "../../cells/device/heads.ts";
import type { Head } from "../../cells/fabric/head.ts";
import { callerAt } from "../cli/chat/over-http.ts";
import type { Composition } from "../compose.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { tryLock } from "../store/locks.ts";
import { deviceDoor } from "./door.ts";
import { exportJournal } from "./export.ts";
import { checkedDecree, type DeviceStanding } from "./standing.ts";
import { stepsInSync, syncResponseSchema } from "./sync-messages.ts";

export type Synced = { head: JournalHead; adopted: Pick<Head, "kind" | "version">[] };

/** Sends the links that the fabric lacks, and takes what the root has signed since. An alarm is thrown. */
export async function syncDevice(parts: Composition, signal = AbortSignal.timeout(60_000)): Promise<Synced> {
  const call = callerAt(await deviceDoor(parts));
  const standing = (await parts.get("standing")) as DeviceStanding;
  const adopted: Synced["adopted"] = [];
  const exchange = async (journal?: JournalFile): Promise<JournalHead> => {
    const body = JSON.stringify({ versions: standing.versions, journal });
    const response = await call("/devices/sync", { method: "POST", body, signal });
    const { head, decrees } = syncResponseSchema.parse(await response.json());
    for (const decree of decrees.map((text) => checkedDecree(text, standing.identity.root)))
      if (await standing.adopt(decree)) adopted.push({ kind: decree.kind, version: decree.version });
    if (!head) throw standing.refusal() ?? new Error("The fabric no longer accepts this device's certificate.");
    if (head.alarm) throw new Error(alarmText(head.cell, head.alarm));
    return head;
  };

  // The slower of two would seem to offer a shortened journal.
  const lock = tryLock(dataFolderOf(parts.config).locks, "sync");
  if (!lock) throw new Error("Another command is syncing this device.");
  try {
    for (let head = await exchange(); ; ) {
      const journal = await exportJournal(parts, { words: false, from: head.size, limit: stepsInSync });
      head = await exchange(journal);
      if (journal.entries.length < stepsInSync) return { head, adopted };
    }
  } finally {
    lock.close();
  }
}

/** For after an audited relay. It never throws, takes at most 3 seconds, and says whether it synced. */
export function syncQuietly(parts: Composition): Promise<boolean> {
  return syncDevice(parts, AbortSignal.timeout(3000)).then(
    () => true,
    () => false,
  );
}
