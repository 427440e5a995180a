import type { Trust } from "../../cells/proof/bundle.ts";
import type { FabricNode } from "../fabric/node.ts";
import type { Shelf } from "../models/shelf.ts";
import type { LogKeys } from "../store/log-keys.ts";

/** Other cells are trusted only on the root's word, so that none can pass off a policy or a region of its own. */
export function trustOf({ current, retired }: LogKeys, fabric: FabricNode | undefined, { trusted }: Shelf): Trust {
  return {
    logKeys: [current, ...retired.map(({ from }) => from)],
    retired,
    root: fabric?.authority.identity.root,
    revoked: [...(fabric?.authority.revoked ?? [])],
    modelKeys: trusted.map((key) => key.export({ type: "spki", format: "pem" }) as string),
  };
}
