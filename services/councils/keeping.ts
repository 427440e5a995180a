import type { Proceedings } from "../../cells/council/proceedings.ts";
import type { Conclusion } from "../../cells/council/workflow.ts";

/** What outlives a run. After a crash each is called again with the same run, and must keep nothing twice. */
export type Keeping = {
  /** Keeps an artifact of the kind `change` as a change review, and returns its id. */
  change?(run: Proceedings, artifact: Conclusion["artifacts"][number], conclusion: Conclusion): Promise<string>;
  /** Proposes as knowledge what people said at the run's `contribute` checkpoints, which `council.asked` names. */
  contributed?(run: Proceedings): Promise<void>;
};
