import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import type { Instruments } from "../telemetry/instruments.ts";
import { observeCommits } from "../telemetry/store-observer.ts";
import { GroupJournal } from "./journal.ts";
import { LeaseHolder } from "./lease-holder.ts";
import { becomeOwner, recoverCrashedTurns } from "./locks.ts";
import { hasRoom } from "./room.ts";
import type { Store } from "./store.ts";

export type OpenJournal = {
  journal: GroupJournal;
  /** This process, as the store knows it. */
  owner: string;
  /** Those of these owners that are dead, and whose open turns have their receipts. */
  dead(owners: string[]): Promise<string[]>;
  canRecord(): Promise<boolean>;
  /** `listen` is called whenever another replica has been found dead, once its turns have their receipts. */
  onReplicaLost(listen: () => void): void;
  close(): Promise<void>;
};

/** Makes this process an owner of turns, and gives those of dead processes their receipts. */
export async function openJournal(
  config: CellConfig,
  store: Store,
  logger: Logger,
  instruments?: Instruments,
): Promise<OpenJournal> {
  const journalOf = (owner: string): GroupJournal =>
    new GroupJournal(observeCommits(store, instruments), owner, ({ message }) =>
      logger.error({ reason: message }, "cannot write the log"),
    );

  if (config.store) {
    const lease = new LeaseHolder(store, logger);
    await lease.start();
    const journal = journalOf(lease.id);
    return {
      journal,
      owner: lease.id,
      dead: (owners) => store.withoutLease(owners),
      canRecord: async () => lease.inTouch && journal.writable(),
      onReplicaLost: (listen) => lease.onLost(listen),
      close: () => journal.flushed().finally(() => lease.close()),
    };
  }

  const { locks, root } = dataFolderOf(config);
  const owner = becomeOwner(locks);
  const turns = await recoverCrashedTurns(store, locks);
  if (turns > 0) logger.warn({ turns }, "wrote receipts for turns that a crash cut off");
  const journal = journalOf(owner.id);
  return {
    journal,
    owner: owner.id,
    async dead(owners): Promise<string[]> {
      await recoverCrashedTurns(store, locks);
      return owners.filter((each) => !existsSync(join(locks, each)));
    },
    canRecord: async () => (await hasRoom(root)) && journal.writable(),
    onReplicaLost(): void {},
    close: () => journal.flushed().finally(() => owner.close()),
  };
}
