// What the Work pages have in common.
import "./work.css";
import { Alert, Badge, Button, Group, List, Loader, Modal, Paper, Stack, Text, Title } from "@mantine/core";
import type { UseMutationResult } from "@tanstack/react-query";
import { ArrowLeft } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { useApi } from "../api/hooks.ts";
import { useBanner } from "../shell/standing.ts";
import { Trouble } from "../ui/trouble.tsx";

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

const tints = {
  green: ["completed", "valid", "verified", "released", "active", "added"],
  blue: ["running", "reading", "approved_for_testing"],
  yellow: ["waiting", "proposed", "candidate", "stale", "warning", "doubted"],
  red: ["failed", "invalid", "rejected", "blocker", "refused", "deleted"],
};

/** Raises the banner to the highest label in a list. */
export function useListBanner(items: { label: string }[] = []): void {
  const rules = useApi("GET /v1/workspace").data;
  useBanner(rules?.labels.findLast((label) => label === rules.label || items.some((item) => item.label === label)));
}

export function Status({ status }: { status: string }): ReactNode {
  const color = Object.entries(tints).find(([, all]) => all.includes(status))?.[0] ?? "gray";
  const busy = (status === "running" || status === "reading") && <Loader size={9} color={color} aria-hidden />;
  return (
    <Badge variant="light" color={color} tt="none" fw={600} miw="fit-content" leftSection={busy}>
      {status.replaceAll("_", " ")}
    </Badge>
  );
}

export function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <Stack component="section" aria-label={title} gap="xs">
      <Title order={2} size="h5">
        {title}
      </Title>
      {children}
    </Stack>
  );
}

export function Rows({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <Paper withBorder>
      <ul className="rows" aria-label={name}>
        {children}
      </ul>
    </Paper>
  );
}

/** On a narrow screen, `children` drop below the title. */
export function Row({
  title,
  about,
  children,
}: {
  title: ReactNode;
  about?: ReactNode;
  children?: ReactNode;
}): ReactNode {
  return (
    <Group component="li" gap="xs">
      <Stack gap={0} flex="1 1 200px" miw={0} align="flex-start" className="verbatim">
        <Text component="div" size="sm" fw={500}>
          {title}
        </Text>
        <Text component="div" size="xs" c="dimmed">
          {about}
        </Text>
      </Stack>
      <Group gap="xs">{children}</Group>
    </Group>
  );
}

export function Warnings({ title, all }: { title: string; all: string[] }): ReactNode {
  return (
    <Alert color="yellow" title={title}>
      <List size="sm" className="verbatim">
        {[...new Set(all)].map((words) => (
          <List.Item key={words}>{words}</List.Item>
        ))}
      </List>
    </Alert>
  );
}

export function Back({ href, children }: { href: string; children: ReactNode }): ReactNode {
  return (
    <Button component={Link} href={href} variant="default" leftSection={<ArrowLeft size={16} />}>
      {children}
    </Button>
  );
}

export type Paging<Cursor> = { cursor: Cursor | undefined; trail: Cursor[]; setTrail(trail: Cursor[]): void };

/** The API's cursors only lead forward, so the way back is remembered. */
export function usePaging<Cursor>(start: Cursor[] = []): Paging<Cursor> {
  const [trail, setTrail] = useState(start);
  return { cursor: trail.at(-1), trail, setTrail };
}

export function Pager<Cursor>({ paging, next }: { paging: Paging<Cursor>; next: Cursor | null }): ReactNode {
  const { trail, setTrail } = paging;
  if (trail.length === 0 && next === null) return null;
  return (
    <Group justify="center" gap="sm">
      <Button variant="default" size="xs" disabled={trail.length === 0} onClick={() => setTrail(trail.slice(0, -1))}>
        Previous
      </Button>
      <Text size="sm" c="dimmed">
        Page {trail.length + 1}
      </Text>
      <Button variant="default" size="xs" disabled={next === null} onClick={() => setTrail([...trail, next as Cursor])}>
        Next
      </Button>
    </Group>
  );
}

/** Asks before something that cannot be undone. */
export function Confirm<Asked>({
  verb,
  what,
  color = "#a61e1e",
  change,
  asked,
  done,
  trigger,
  children,
}: {
  verb: string;
  what: string;
  color?: string;
  change: UseMutationResult<unknown, Error, Asked>;
  asked: Asked;
  done?(): void;
  trigger(open: () => void): ReactNode;
  children: ReactNode;
}): ReactNode {
  const [opened, setOpened] = useState(false);
  const close = (): void => setOpened(false);
  function open(): void {
    change.reset();
    setOpened(true);
  }
  return (
    <>
      {trigger(open)}
      <Modal opened={opened} onClose={close} title={`${verb} ${what}?`} centered>
        <Stack>
          <Text size="sm" className="verbatim">
            {children}
          </Text>
          <Trouble error={change.error} />
          <Group justify="flex-end" gap="xs">
            <Button variant="default" onClick={close} data-autofocus>
              Cancel
            </Button>
            <Button
              color={color}
              loading={change.isPending}
              onClick={() => change.mutate(asked, { onSuccess: done ?? close })}
            >
              {verb}
            </Button>
          </Group>
        </Stack>
      </Modal>
    </>
  );
}

/** A person must see every character that they approve, also those that hide or reorder others. */
export function Spelt({ text }: { text: string }): ReactNode {
  return Array.from(text.split(/((?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u).entries(), ([at, piece]) =>
    at % 2 === 0 ? (
      piece
    ) : (
      <span key={at} className="unseen">
        {piece === "\r" ? "CR" : `U+${piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`}
      </span>
    ),
  );
}
