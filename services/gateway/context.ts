import type { IncomingMessage } from "node:http";
import type { Trust } from "../../cells/proof/bundle.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { ApiKeys } from "../keys/api-keys.ts";
import type { KeyHolder } from "../store/keys.ts";
import type { Store } from "../store/store.ts";
import type { CellObserver } from "../telemetry/turn-observer.ts";
import type { RunningTurns } from "./running.ts";

/** What the routes share. */
export type GatewayContext = {
  cell: Cell;
  keys: ApiKeys;
  store: Store;
  observer: CellObserver;
  running: RunningTurns;
  trust: Trust;
  canRecord(): Promise<boolean>;
};

export async function authenticate(keys: ApiKeys, { headers }: IncomingMessage): Promise<KeyHolder> {
  const key = headers["x-api-key"] || /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
  const holder = typeof key === "string" ? await keys.holderOf(key) : undefined;
  if (holder?.role)
    throw new Fault(
      notice("forbidden", `This is an ${holder.role}'s key, for the admin API.`, {
        recovery: "Use a key of a workspace's member.",
      }),
    );
  if (holder) return holder;
  throw new Fault(
    notice("unauthenticated", key ? "The key is unknown, expired or revoked." : "The request has no key."),
  );
}
