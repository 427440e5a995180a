import { Group, Progress, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Budget } from "../../../../cells/policy/budget.ts";
import type { Usage } from "../../../../proto/cloister/admin/v1/admin_pb.ts";
import { useAdmin } from "../api/admin.ts";
import { Loaded } from "../ui/page.tsx";
import { figure, Panel } from "./parts.tsx";
import { usePolicy } from "./policy.ts";

export const dayOf = (daysAgo: number): string =>
  new Date(Date.now() - daysAgo * 86_400_000).toISOString().slice(0, 10);
export const tokensOf = ({ inputTokens, outputTokens }: Usage): number => Number(inputTokens + outputTokens);

const costOf = ({ cost }: Usage): number => cost;

const limits = [
  { key: "tokensPerDay", words: "tokens today", monthly: false, of: tokensOf },
  { key: "tokensPerMonth", words: "tokens this month", monthly: true, of: tokensOf },
  { key: "costPerDay", words: "in cost today", monthly: false, of: costOf },
  { key: "costPerMonth", words: "in cost this month", monthly: true, of: costOf },
] as const;

type Metered = { by: string; id: string; amount: number; limit: (typeof limits)[number] };

function meteredOf(by: string, owners: { id: string; budget?: Budget }[]): Metered[] {
  return owners.flatMap(({ id, budget }) =>
    limits.flatMap((limit) => {
      const amount = budget?.[limit.key];
      return amount === undefined ? [] : { by, id, amount, limit };
    }),
  );
}

export function Budgets(): ReactNode {
  const policy = usePolicy();
  if (!policy) return null;
  const all = [...meteredOf("organization", policy.organizations), ...meteredOf("workspace", policy.workspaces)];
  return (
    <Panel title="Budgets">
      {all.length === 0 && (
        <Text size="sm" c="dimmed">
          The policy sets no daily or monthly budget for an organisation or a workspace.
        </Text>
      )}
      {all.map((each) => (
        <Meter key={`${each.by} ${each.id} ${each.limit.key}`} {...each} />
      ))}
    </Panel>
  );
}

/** Meters of one kind and period share one query. */
function Meter({ by, id, amount, limit }: Metered): ReactNode {
  const usage = useAdmin("getUsage", {
    allCells: true,
    by,
    from: limit.monthly ? `${dayOf(0).slice(0, 8)}01` : dayOf(0),
  });
  return (
    <Loaded query={usage}>
      {({ groups }) => {
        const own = groups.find(({ name }) => name === id);
        const used = own ? limit.of(own) : 0;
        const percent = used >= amount ? 100 : (100 * used) / amount;
        return (
          <div>
            <Group justify="space-between" gap={0} mb={4}>
              <Text size="sm" fw={500} mr="xs">
                {id}{" "}
                <Text span inherit c="dimmed" fw={400}>
                  {by}
                </Text>
              </Text>
              <Text size="sm" c="dimmed">
                {figure(used)} of {figure(amount)} {limit.words}
              </Text>
            </Group>
            <Progress
              aria-label={`${id}, ${limit.words}`}
              value={percent}
              color={percent >= 100 ? "red" : percent >= 80 ? "yellow" : undefined}
            />
          </div>
        );
      }}
    </Loaded>
  );
}
