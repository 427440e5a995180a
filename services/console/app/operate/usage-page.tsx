import "@mantine/charts/styles.css";
import { BarChart } from "@mantine/charts";
import { Alert, NativeSelect, SimpleGrid } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Usage } from "../../../../proto/cloister/admin/v1/admin_pb.ts";
import { useAdmin } from "../api/admin.ts";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { Budgets, dayOf, tokensOf } from "./budgets.tsx";
import { Figure, figure, Panel, Rows } from "./parts.tsx";

const periods = ["7", "30", "90"].map((value) => ({ value, label: `Last ${value} days` }));
const groupings = ["workspace", "user", "model", "organization", "cell", "key", "agent"];
const shortDay = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" }).format;
const compact = new Intl.NumberFormat(undefined, { notation: "compact" }).format;

export default function UsagePage(): ReactNode {
  const [days, setDays] = useState(30);
  const [by, setBy] = useState("workspace");
  const period = { allCells: true, from: dayOf(days - 1) };
  const [daily, grouped] = [useAdmin("getUsage", { ...period, by: "day" }), useAdmin("getUsage", { ...period, by })];
  return (
    <Page
      title="Usage"
      about="Summed over every live cell. Days are in UTC."
      actions={
        <NativeSelect
          aria-label="Period"
          data={periods}
          value={days}
          onChange={(event) => setDays(Number(event.target.value))}
        />
      }
    >
      <Loaded query={daily}>
        {({ total, groups, missing }) => (
          <>
            {missing.length > 0 && (
              <Alert color="yellow">Not counted, since they gave no answer: {missing.join(", ")}.</Alert>
            )}
            <SimpleGrid cols={{ base: 2, sm: 4 }}>
              <Figure name="Turns">{figure(total?.turns ?? 0)}</Figure>
              <Figure name="Input tokens">{figure(total?.inputTokens ?? 0)}</Figure>
              <Figure name="Output tokens">{figure(total?.outputTokens ?? 0)}</Figure>
              <Figure name="Cost">{figure(total?.cost ?? 0)}</Figure>
            </SimpleGrid>
            {groups.length === 0 ? (
              <Empty title="Nothing was used in this period">Each turn is counted here when it ends.</Empty>
            ) : (
              <Panel title="Tokens by day">
                <DailyChart groups={groups} days={days} />
                <details className="fold">
                  <summary>The same as a table</summary>
                  <UsageRows by="day" groups={groups} />
                </details>
              </Panel>
            )}
          </>
        )}
      </Loaded>
      <Budgets />
      {!!daily.data?.groups.length && (
        <Panel
          title="Breakdown"
          aside={
            <NativeSelect
              aria-label="Break down by"
              size="xs"
              data={groupings.map((value) => ({ value, label: `By ${value}` }))}
              value={by}
              onChange={(event) => setBy(event.target.value)}
            />
          }
        >
          <Loaded query={grouped}>
            {({ groups, truncated }) => (
              <>
                <UsageRows by={by} groups={groups.toSorted((a, b) => tokensOf(b) - tokensOf(a))} />
                {truncated && <Alert color="yellow">Only the first 1,000 are shown.</Alert>}
              </>
            )}
          </Loaded>
        </Panel>
      )}
    </Page>
  );
}

function DailyChart({ groups, days }: { groups: Usage[]; days: number }): ReactNode {
  const data = Array.from({ length: days }, (_, at) => {
    const day = dayOf(days - 1 - at);
    const used = groups.find(({ name }) => name === day);
    return {
      day: shortDay(new Date(day)),
      Input: Number(used?.inputTokens ?? 0),
      Output: Number(used?.outputTokens ?? 0),
    };
  });
  return (
    <BarChart
      role="img"
      aria-label="Input and output tokens by day"
      h={240}
      type="stacked"
      data={data}
      dataKey="day"
      series={[
        { name: "Input", color: "verdigris.6" },
        { name: "Output", color: "orange.5" },
      ]}
      withLegend
      gridProps={{ yAxisId: "left" }}
      textColor="var(--mantine-color-dimmed)"
      valueFormatter={figure}
      xAxisProps={{ minTickGap: 24 }}
      yAxisProps={{ tickFormatter: (value: number) => compact(value), width: 44 }}
      barProps={{ isAnimationActive: false }}
      barChartProps={{ accessibilityLayer: false }}
    />
  );
}

function UsageRows({ by, groups }: { by: string; groups: Usage[] }): ReactNode {
  return (
    <Rows
      name={`Usage by ${by}`}
      rows={groups}
      keyOf={({ name }) => name}
      columns={[
        { title: by.charAt(0).toUpperCase() + by.slice(1), of: ({ name }) => name || "None" },
        { title: "Turns", numeric: true, of: ({ turns }) => figure(turns) },
        { title: "Input", numeric: true, of: ({ inputTokens }) => figure(inputTokens) },
        { title: "Cached", numeric: true, wideOnly: true, of: ({ cachedTokens }) => figure(cachedTokens) },
        { title: "Output", numeric: true, of: ({ outputTokens }) => figure(outputTokens) },
        { title: "Cost", numeric: true, of: ({ cost }) => figure(cost) },
      ]}
    />
  );
}
