import type { z } from "zod";
import { administeredBy, memberOf } from "../../cells/policy/people.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Identity } from "./credentials.ts";
import type { meSchema } from "./operations.ts";

export function describeIdentity(cell: Cell, identity: Identity): z.output<typeof meSchema> {
  const { user, role, byKey } = identity;
  const policy = cell.policy();
  const workspaces = [...policy.workspaces.values()].flatMap((workspace) => {
    const { id, organization, homes } = workspace;
    const member = id === (byKey?.principal.workspace ?? id) && memberOf(workspace, identity);
    if (!member) return [];
    const address = homes.workspace && homes.workspace !== cell.id && cell.fabric?.addressOf(homes.workspace);
    return { id, organization, role: member.role, clearance: member.clearance, ...(address && { address }) };
  });
  // A key that was handed to a program, or that is a clean room's, must not steer everyone's assistant.
  const keyEdits = byKey?.agent === null && policy.workspaces.get(byKey.principal.workspace)?.editedBy;
  const administers = administeredBy(policy, identity).filter((id) => !byKey || id === keyEdits);
  return { user, cell: cell.id, role, administers, workspaces };
}
