import { z } from "zod";
import { idSchema } from "../../../cells/policy/words.ts";
import { stateOf } from "../../../cells/proof/observe.ts";
import { validate } from "../../gateway/json-body.ts";
import { resetAlarm, sizeOf } from "../../witness/witness.ts";
import { type Answer, type Call, type Request, refusal } from "../method.ts";

export async function listWitnessed(_: Request<"listWitnessed">, call: Call): Promise<Answer<"listWitnessed">> {
  const logs = (await call.store.readEvidence("witnessed")).map(({ name, value }) => ({
    log: name,
    state: stateOf(value),
    size: BigInt(sizeOf(value)),
    sinceMs: BigInt(value.alarm?.atMs ?? value.withholdingSinceMs ?? value.seenAtMs ?? 0),
    checkpoint: value.checkpoint ?? "",
    conflictingCheckpoint: value.alarm?.later.checkpoint ?? "",
  }));
  return { cell: call.cell.id, logs: logs.sort((one, other) => (one.log < other.log ? -1 : 1)) };
}

export async function resetWitness(request: Request<"resetWitness">, call: Call): Promise<Answer<"resetWitness">> {
  const { log } = validate(z.object({ log: idSchema }), request);
  const alarm = await resetAlarm(call.store, log, call.by);
  if (!alarm)
    throw refusal(
      "not_found",
      `${call.cell.id} has no alarm about ${log}.`,
      "`cloister admin witness list` shows its alarms.",
    );
  return { cell: call.cell.id, log, breach: alarm.breach };
}
