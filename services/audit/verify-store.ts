import { openLog } from "../../cells/proof/open-log.ts";
import type { Store } from "../store/store.ts";
import type { StorePlace } from "./checker.ts";
import { Checkers } from "./checkers.ts";
import { type Demands, Examination, type Finding } from "./examination.ts";
import { latestEvidence } from "./export.ts";

const leavesABatch = 512;

/** Checks the log as far as its checkpoint goes now. Leaves never change, so the cell may go on appending. */
export async function verifyStore(store: Store, place: StorePlace, { trust, filter, kept }: Demands): Promise<Finding> {
  const [newest] = await store.listLeaves({ limit: 1 });
  const { size, ...evidence } = await latestEvidence(store);
  const examination = new Examination(kept);
  const checkers = new Checkers({ trust, filter, store: place }, size > 10 * leavesABatch, (checked) =>
    examination.take(checked),
  );
  const feed = async (): Promise<void> => {
    const log = openLog(evidence, trust);
    examination.expect(log, { size: 0, roots: [] });
    if (newest && newest.position >= log.size)
      examination.fail({ position: newest.position, reason: "No signed checkpoint covers it." });
    await checkers.tellAll((thread) => thread.useCheckpoint(evidence));
    for (const { name } of await store.readEvidence("policy")) {
      const policy = await store.wholePolicy(name);
      const [reason] = policy ? await checkers.tellAll((thread) => thread.usePolicy(policy)) : [];
      if (reason) examination.fail({ reason });
    }
    for (let from = 0; from < log.size; from += leavesABatch)
      await checkers.send((thread) =>
        thread.checkStored({ after: from - 1, before: Math.min(from + leavesABatch, log.size) }),
      );
    await checkers.drain();
  };
  return examination.conclude(feed).finally(() => checkers.close());
}
