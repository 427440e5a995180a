import { z } from "zod";
import type { Member } from "../../cells/fabric/member.ts";
import { isCompatible } from "../../cells/fabric/protocol.ts";

/** A process as the admin API shows it, and as replicas tell each other. */
export const processSchema = z.object({
  cell: z.string(),
  instance: z.string(),
  region: z.string(),
  clearance: z.string(),
  tier: z.string(),
  models: z.array(z.object({ name: z.string(), loaded: z.boolean() })),
  turns: z.int(),
  draining: z.boolean(),
  policyVersion: z.int(),
  revocationsVersion: z.int(),
  version: z.string(),
  url: z.string(),
  // An older replica does not say.
  protocol: z.int().default(1),
  incompatible: z.boolean().default(false),
});

export type Process = z.output<typeof processSchema>;

export function processOf({ catalog, conversations: _, region, clearance, protocols, ...member }: Member): Process {
  const models = [...catalog].map(([name, { loaded }]) => ({ name, loaded }));
  return processSchema.parse({
    ...member,
    region: region ?? "",
    clearance: clearance ?? "",
    models,
    protocol: protocols.newest,
    incompatible: !isCompatible(protocols),
  });
}
