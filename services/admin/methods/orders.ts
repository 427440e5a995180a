import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { LoggedAction } from "../../store/log.ts";
import type { Call } from "../method.ts";
import type { Order } from "../replicas.ts";

type Obeyed = { cell: string; replicas: { instance: string; state: string; turns: number; failure: string }[] };

type Change = Omit<LoggedAction, "by"> & { action: Order["action"] };

/** Records the order first, so that none is obeyed without its leaf. Throws if a model failed on every replica. */
export async function orderReplicas(call: Call, change: Change, waitSeconds: number, model = ""): Promise<Obeyed> {
  await call.store.recordAction({ ...change, by: call.by });
  const reports = await call.replicas.order({ action: change.action, model }, waitSeconds * 1000, call.signal);
  if (model && reports.every(({ state }) => state === "failed"))
    throw new Fault(notice("model_unavailable", reports[0]?.failure ?? "", { recovery: "Read the cell's log." }));
  const replicas = reports.map(({ process: { instance, turns }, state, failure }) => ({
    instance,
    state,
    turns,
    failure,
  }));
  return { cell: call.cell.id, replicas };
}
