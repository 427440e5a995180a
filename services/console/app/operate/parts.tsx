import { Badge, Button, Group, Paper, Stack, Table, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { Confirm } from "../work/parts.tsx";

export const figure = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 }).format;

const states = {
  green: ["completed", "valid", "serving", "joined", "holds", "routed"],
  yellow: ["waiting", "draining", "lapsed", "differs", "behind", "cut_off", "degraded"],
  red: ["refused", "failed", "crashed", "revoked", "unreachable", "stale", "expelled", "witness.alarm"],
};

export function State({ state }: { state: string }): ReactNode {
  const colour = Object.entries(states).find(([, names]) => names.includes(state))?.[0] ?? "gray";
  return (
    <Badge variant="light" radius="sm" color={colour} tt="none" fw={600} miw="max-content">
      {state.replaceAll("_", " ")}
    </Badge>
  );
}

export function Panel({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <Paper component="section" aria-label={title} withBorder p="md" miw={0}>
      <Group justify="space-between" mb="sm" gap="xs">
        <Title order={2} size="h5">
          {title}
        </Title>
        {aside}
      </Group>
      <Stack gap="sm">{children}</Stack>
    </Paper>
  );
}

export function Figure({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <Paper p="md" bg="var(--surface)">
      <Text size="xs" c="dimmed">
        {name}
      </Text>
      <Text fz={20} fw={600} className="verbatim">
        {children}
      </Text>
    </Paper>
  );
}

type Column<Row> = { title: string; of(row: Row): ReactNode; numeric?: boolean; wideOnly?: boolean };

/** On a phone it leaves out the `wideOnly` columns, and scrolls if it still must. */
export function Rows<Row>({
  name,
  rows,
  keyOf,
  columns,
}: {
  name: string;
  rows: Row[];
  keyOf(row: Row): string;
  columns: Column<Row>[];
}): ReactNode {
  const look = ({ numeric, wideOnly }: Column<Row>): object => ({
    ta: numeric ? "right" : undefined,
    visibleFrom: wideOnly ? "md" : undefined,
  });
  return (
    <Table.ScrollContainer minWidth={0} type="native" tabIndex={0} role="group" aria-label={name}>
      <Table aria-label={name} highlightOnHover tabularNums verticalSpacing={8}>
        <Table.Thead>
          <Table.Tr>
            {columns.map((column) => (
              <Table.Th key={column.title} c="dimmed" fz="xs" fw={600} {...look(column)}>
                {column.title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row) => (
            <Table.Tr key={keyOf(row)}>
              {columns.map((column) => (
                <Table.Td key={column.title} {...look(column)}>
                  {column.of(row)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}

/** `Confirm`, behind a small button that bears its verb. */
export function Confirmed<Asked>(props: Omit<Parameters<typeof Confirm<Asked>>[0], "trigger">): ReactNode {
  const trigger = (open: () => void): ReactNode => (
    <Button size="xs" variant="default" aria-label={`${props.verb} ${props.what}`} onClick={open}>
      {props.verb}
    </Button>
  );
  return <Confirm {...props} trigger={trigger} />;
}
