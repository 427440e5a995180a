import type { Usage } from "../../proto/cloister/admin/v1/admin_pb.ts";
import type { Totals } from "../store/usage-query.ts";

/** The admin API counts in 64 bits. */
export function totalsOf({ turns, inputTokens, cachedTokens, outputTokens, cost }: Usage): Totals {
  return {
    inputTokens: Number(inputTokens),
    cachedTokens: Number(cachedTokens),
    outputTokens: Number(outputTokens),
    cost,
    turns: Number(turns),
  };
}
