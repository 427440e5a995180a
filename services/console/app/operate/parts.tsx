import { Badge, Button, Group, Modal, Paper, Stack, Table, Text, Title } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { Trouble } from "../ui/trouble.tsx";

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

export type Trail<Cursor> = {
  cursor: Cursor | undefined;
  depth: number;
  go(to: Cursor): void;
  back(): void;
  reset(): void;
};

/** A list that is paged by a cursor can go back only by remembering where it was. */
export function useTrail<Cursor>(): Trail<Cursor> {
  const [trail, setTrail] = useState<Cursor[]>([]);
  return {
    cursor: trail.at(-1),
    depth: trail.length,
    go: (to) => setTrail([...trail, to]),
    back: () => setTrail(trail.slice(0, -1)),
    reset: () => setTrail([]),
  };
}

export function Pager<Cursor>({ trail, next }: { trail: Trail<Cursor>; next: Cursor | undefined }): ReactNode {
  if (trail.depth === 0 && next === undefined) return null;
  return (
    <Group justify="flex-end" gap="xs">
      <Text size="sm" c="dimmed">
        Page {trail.depth + 1}
      </Text>
      <Button size="xs" variant="default" disabled={trail.depth === 0} onClick={trail.back}>
        Previous
      </Button>
      <Button
        size="xs"
        variant="default"
        disabled={next === undefined}
        onClick={() => next !== undefined && trail.go(next)}
      >
        Next
      </Button>
    </Group>
  );
}

/** A button that asks before it acts. */
export function Confirmed({
  verb,
  what,
  act,
  children,
}: {
  verb: string;
  what: string;
  act(): Promise<unknown>;
  children: ReactNode;
}): ReactNode {
  const [asking, setAsking] = useState<{ busy?: true; error?: Error }>();
  const close = (): void => setAsking(undefined);
  function confirm(): void {
    setAsking({ busy: true });
    act().then(close, (error: Error) => setAsking({ error }));
  }
  return (
    <>
      <Button size="xs" variant="default" aria-label={`${verb} ${what}`} onClick={() => setAsking({})}>
        {verb}
      </Button>
      <Modal opened={asking !== undefined} onClose={close} title={`${verb} ${what}?`} centered>
        <Stack>
          <Text size="sm">{children}</Text>
          <Trouble error={asking?.error} />
          <Group justify="flex-end" gap="xs">
            <Button variant="default" onClick={close} data-autofocus>
              Cancel
            </Button>
            <Button color="red.9" loading={asking?.busy} onClick={confirm}>
              {verb}
            </Button>
          </Group>
        </Stack>
      </Modal>
    </>
  );
}
