import { z } from "zod";
import { clears } from "./labels.ts";
import { tiers } from "./words.ts";

export const uplinkFactsSchema = z.object({
  tier: z.enum(tiers),
  labels: z.array(z.string()),
  label: z.string(),
  relayUpTo: z.string().nullable(),
});

export type UplinkFacts = z.output<typeof uplinkFactsSchema>;

/** Why a device may not hand a turn to its fabric, if so. The fabric then decides for itself, as for any caller. */
export function objectionToUplink({ tier, labels, label, relayUpTo }: UplinkFacts): "tier" | "label" | undefined {
  if (tier !== "full") return "tier";
  return clears(labels, relayUpTo, label) ? undefined : "label";
}
