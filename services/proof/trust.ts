import type { Trust } from "../../cells/proof/bundle.ts";
import type { FabricNode } from "../fabric/node.ts";
import type { Shelf } from "../models/shelf.ts";

/** Other cells are trusted only on the root's word, so that none can pass off a policy or a region of its own. */
export function trustOf(logKey: string, fabric: FabricNode | undefined, { trusted }: Shelf): Trust {
  return {
    logKeys: [logKey],
    root: fabric?.authority.identity.root,
    revoked: [...(fabric?.authority.revoked ?? [])],
    modelKeys: trusted.map((key) => key.export({ type: "spki", format: "pem" }) as string),
  };
}
