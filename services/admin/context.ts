import type { Logger } from "pino";
import type { Member } from "../../cells/fabric/member.ts";
import type { Policy } from "../../cells/policy/policy.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Capability } from "../capabilities.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import type { ProviderHealth } from "../config/provider-schema.ts";
import type { Fabric } from "../fabric/fabric.ts";
import type { RunningTurns } from "../gateway/running.ts";
import type { LocalModels } from "../inference/local-models.ts";
import type { ApiKeys } from "../keys/api-keys.ts";
import type { Wakeups } from "../replicas/wakeups.ts";
import type { Runner } from "../sessions/runner.ts";
import type { Credentials } from "../signin/credentials.ts";
import type { Store } from "../store/store.ts";
import type { ToolReviews } from "./tool-reviews.ts";

/** What the admin API's methods share. */
export type AdminContext = {
  config: CellConfig;
  cell: Cell;
  policy(): Policy;
  /** This process, as it is now. */
  self(): Member;
  capabilities(): Promise<Capability[]>;
  /** Absent on a lone cell. */
  fabric: Fabric | undefined;
  keys: ApiKeys;
  credentials: Credentials;
  store: Store;
  sessions: Runner;
  localModels: LocalModels;
  toolServers: ToolReviews;
  providers(): ProviderHealth[];
  running: RunningTurns;
  wakeups: Wakeups;
  logger: Logger;
  /** Whether /readyz would say so. */
  ready(): Promise<boolean>;
};
