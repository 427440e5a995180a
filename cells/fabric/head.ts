import { z } from "zod";

export const decreeKinds = ["revocations", "policy"] as const;
export type DecreeKind = (typeof decreeKinds)[number];

/** The root signs only this, so that a heartbeat can prove a version without carrying the document. */
export const headSchema = z.object({
  kind: z.enum(decreeKinds),
  version: z.int().min(1),
  digest: z.string(),
  /** Of a policy: the Merkle root over its parts. */
  parts: z.string().optional(),
});

export type Head = z.output<typeof headSchema>;
