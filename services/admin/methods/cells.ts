import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { z } from "zod";
import type { FabricStatusSchema, ProcessSchema } from "../../../proto/cloister/admin/v1/admin_pb.ts";
import { validate } from "../../gateway/json-body.ts";
import type { Answer, Call, Request } from "../method.ts";
import { processOf } from "../process.ts";
import { orderReplicas } from "./orders.ts";

const watchMs = 250;

const drainSchema = z.object({ waitSeconds: z.int().max(3600) });

type View = { cells: MessageInitShape<typeof ProcessSchema>[]; fabric?: MessageInitShape<typeof FabricStatusSchema> };

export async function listCells(_request: unknown, { fabric, replicas, signal }: Call): Promise<View> {
  const [self, ...others] =
    fabric?.peers.live().map(processOf) ??
    (await replicas.order({ action: "report", model: "" }, 0, signal)).map(({ process }) => process);
  others.sort((a, b) => a.cell.localeCompare(b.cell) || a.instance.localeCompare(b.instance));
  const cells = (self ? [self, ...others] : []).map((process) => ({
    ...process,
    policyVersion: BigInt(process.policyVersion),
    revocationsVersion: BigInt(process.revocationsVersion),
  }));
  if (!fabric) return { cells };
  const { state, ignored } = fabric.status();
  const counts = Object.entries(ignored).map(([reason, count]) => ({ reason, count: BigInt(count) }));
  return { cells, fabric: { state, ignored: counts } };
}

export async function* watchCells(request: unknown, call: Call): AsyncGenerator<View> {
  for (let sent: View | undefined; ; await sleep(watchMs, undefined, { signal: call.signal })) {
    const view = await listCells(request, call);
    if (!isDeepStrictEqual(view, sent)) yield view;
    sent = view;
  }
}

export async function getCapabilities(_request: unknown, call: Call): Promise<Answer<"getCapabilities">> {
  return { cell: call.cell.id, version: call.self().version, capabilities: await call.capabilities() };
}

export function drain(request: Request<"drain">, call: Call): Promise<Answer<"drain">> {
  const { waitSeconds } = validate(drainSchema, request);
  return orderReplicas(call, { action: "cell.drain", name: `cell/${call.cell.id}` }, waitSeconds);
}

export function resume(_request: unknown, call: Call): Promise<Answer<"resume">> {
  return orderReplicas(call, { action: "cell.resume", name: `cell/${call.cell.id}` }, 0);
}
