export const dimensions = ["workspace", "user", "day", "organization", "key", "model", "agent", "session"] as const;
export type Dimension = (typeof dimensions)[number];

export type UsageQuery = {
  where: { [Key in Dimension]?: string | undefined };
  /** UTC days, both included. */
  from?: string | undefined;
  to?: string | undefined;
  by?: Dimension | undefined;
};

export type Totals = { inputTokens: number; cachedTokens: number; outputTokens: number; cost: number; turns: number };

export type UsageReport = Totals & { groups?: (Totals & { name: string })[]; truncated?: boolean };

/** What one key has used in a month: on its latest day, or on the days before. */
export type Spending = Record<"organization" | "workspace" | "user" | "key", string> & {
  today: boolean;
  tokens: number;
  costMicros: number;
};
