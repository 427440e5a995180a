import type { Store } from "../store/store.ts";
import type { Instruments } from "./instruments.ts";

type Committer = Pick<Store, "changeTurns">;

export function observeCommits(store: Committer, instruments: Instruments | undefined): Committer {
  if (!instruments) return store;
  instruments.add("failedCommits", 0);
  return {
    async changeTurns(...commit): ReturnType<Committer["changeTurns"]> {
      const startedMs = performance.now();
      try {
        return await store.changeTurns(...commit);
      } catch (error) {
        instruments.add("failedCommits", 1);
        throw error;
      } finally {
        instruments.record("commit", (performance.now() - startedMs) / 1000);
      }
    },
  };
}
