import { setTimeout as sleep } from "node:timers/promises";
import { create, toBinary } from "@bufbuild/protobuf";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { CarriedCallSchema } from "../../proto/cloister/admin/v1/admin_pb.ts";
import { Unreachable } from "../fabric/peers.ts";
import { type Call, type MethodName, refusal } from "./method.ts";

export const carriedMethod = "admin";

/** A key that was made a moment ago may not have reached the other cell. */
const waitsForKeyMs = [50, 150, 400, 1000];

/** Runs a call on another cell, with the caller's key. */
export async function* carry(
  cell: string,
  method: MethodName,
  request: Uint8Array,
  call: Call,
): AsyncGenerator<Uint8Array> {
  const { fabric, key, by, signal } = call;
  const to = fabric?.peers.live().find((member) => member.cell === cell);
  if (!fabric || !to)
    throw refusal("not_found", `No live cell is named ${cell.slice(0, 64)}.`, "`cloister admin cells` lists them.");
  const carried = toBinary(CarriedCallSchema, create(CarriedCallSchema, { key, method, request }));
  let answered = false;
  for (let tries = 0; ; tries++) {
    try {
      for await (const answer of fabric.peers.call(to, carriedMethod, carried, signal)) {
        answered = true;
        yield answer;
      }
      return;
    } catch (error) {
      if (error instanceof Unreachable) throw lost(cell);
      const waitMs = waitsForKeyMs[tries];
      if (answered || !waitMs || !(error instanceof Fault && error.notice.code === "unauthenticated")) throw error;
      // If this fails, the last try gives the other cell's refusal.
      if (tries === 0) await fabric.announceKey(by).catch(() => {});
      await sleep(waitMs, undefined, { signal });
    }
  }
}

function lost(cell: string): Fault {
  const recovery = "See whether it is live with `cloister admin cells`. A change may have been made.";
  return new Fault(notice("overloaded", `The cell ${cell} could not be reached, or was lost.`, { recovery }));
}
