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

export const maxGroups = 1000;

/** Several cells' reports as one. */
export function sumUsage(reports: UsageReport[], by: string | undefined): UsageReport {
  const sum = (all: Totals[]): Totals => {
    const of = (key: keyof Totals): number => all.reduce((total, each) => total + each[key], 0);
    const cost = Math.round(of("cost") * 1e6) / 1e6;
    return {
      inputTokens: of("inputTokens"),
      cachedTokens: of("cachedTokens"),
      outputTokens: of("outputTokens"),
      cost,
      turns: of("turns"),
    };
  };
  if (!by) return sum(reports);
  const named = new Map<string, Totals>();
  for (const { name, ...totals } of reports.flatMap(({ groups = [] }) => groups))
    named.set(name, sum([totals, named.get(name) ?? sum([])]));
  const groups = Array.from(named, ([name, totals]) => ({ ...totals, name }));
  groups.sort((one, other) =>
    by === "day" ? other.name.localeCompare(one.name) : other.inputTokens - one.inputTokens,
  );
  const truncated = groups.length > maxGroups || reports.some((report) => report.truncated);
  return { ...sum(reports), groups: groups.slice(0, maxGroups), truncated };
}
