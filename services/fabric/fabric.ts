import type { Placement } from "../../cells/fabric/placement.ts";
import type { PolicyDocument } from "../../cells/policy/schema.ts";
import type { Who, Wish } from "../../cells/turn/site.ts";
import type { Peers } from "./peers.ts";

/** Why something that came through NATS was ignored. */
export const ignoredReasons = [
  "malformed",
  "uncertified",
  "revoked",
  "forged",
  "replayed",
  "stale",
  "rolled_back",
] as const;
export type Ignored = (typeof ignoredReasons)[number];

export const fabricStates = ["joined", "cut_off", "stale", "behind", "waiting", "expelled"] as const;

export type FabricStatus = {
  /** `cut_off` serves on local models only, and those after it refuse. `waiting` has no policy yet. */
  state: (typeof fabricStates)[number];
  /** Since this process started. */
  ignored: Record<Ignored, number>;
};

/** What the root signed. */
export type Decree =
  | { kind: "policy"; version: number; digest: string; document: PolicyDocument }
  | { kind: "revocations"; version: number; digest: string };

/** An enrolled cell's place among the others. */
export type Fabric = {
  peers: Peers;
  status(): FabricStatus;
  /** Reads a file that `cloister fabric sign` or `revoke` wrote. Throws a `Fault` unless the root signed it. */
  read(signed: string): Decree;
  /** Publishes such a file to every cell and records that in the log. Throws a `Fault` unless it is the newest. */
  publish(signed: string, by?: string): Promise<Decree>;
  /** Tells every cell of a key that was just made or revoked here. Throws a `Fault` if NATS is away. */
  announceKey(id: string): Promise<void>;
  /** Where a turn that is sent to this cell would run. */
  place(who: Who, wish: Wish): Placement;
};
