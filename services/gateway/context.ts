import type { IncomingHttpHeaders } from "node:http";
import type { Trust } from "../../cells/proof/bundle.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Dispatcher } from "../admin/dispatcher.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import type { Documents } from "../documents/open-library.ts";
import type { FabricNode } from "../fabric/node.ts";
import type { ApiKeys } from "../keys/api-keys.ts";
import type { Runner } from "../sessions/runner.ts";
import type { Credentials } from "../signin/credentials.ts";
import { namesPerson } from "../signin/shapes.ts";
import type { KeyHolder } from "../store/keys.ts";
import type { Store } from "../store/store.ts";
import type { Hops } from "../telemetry/hops.ts";
import type { CellObserver } from "../telemetry/turn-observer.ts";
import type { RunningTurns } from "./running.ts";

export type TurnContext = {
  cell: Cell;
  keys: Pick<ApiKeys, "holderOf">;
  running: RunningTurns;
  store: Pick<Store, "findDefinition">;
  /** Absent on a lone cell. */
  fabric: FabricNode | undefined;
  hops: Hops;
};

/** What the routes share. */
export type GatewayContext = TurnContext & {
  config: CellConfig;
  credentials: Credentials;
  admin(): Promise<Dispatcher>;
  store: Store;
  documents: Documents;
  sessions: Runner;
  maxBodyBytes: number;
  observer: CellObserver;
  trust(): Promise<Trust>;
  canRecord(): Promise<boolean>;
};

/** A sign-in or an OIDC token is followed by the workspace that the call names. */
export function keyOf(headers: IncomingHttpHeaders): string | undefined {
  const key = bareKeyOf(headers);
  return key && namesPerson(key) ? `${key} ${headers["x-cloister-workspace"] ?? ""}` : key;
}

export function bareKeyOf(headers: IncomingHttpHeaders): string | undefined {
  return (headers["x-api-key"] as string | undefined) || /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
}

/** Authenticates, and gives what another cell will take for the same caller. */
export async function keyForOthers(keys: TurnContext["keys"], key: string | undefined): Promise<string | undefined> {
  return (await authenticate(keys, key)).pass?.() ?? key;
}

export async function authenticate(keys: TurnContext["keys"], key: string | undefined): Promise<KeyHolder> {
  const holder = key ? await keys.holderOf(key) : undefined;
  if (holder && !holder.role) return holder;
  if (holder) {
    const recovery = "Use a key of a workspace's member.";
    throw new Fault(notice("forbidden", `This is an ${holder.role}'s key, for the admin API.`, { recovery }));
  }
  throw new Fault(
    notice("unauthenticated", key ? "The key is unknown, expired or revoked." : "The request has no key."),
  );
}
