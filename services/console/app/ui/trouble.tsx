import { Alert, Button, Group, Text } from "@mantine/core";
import { CircleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Notice } from "../api/client.ts";

const passing = [
  "unreachable",
  "overloaded",
  "rate_limited",
  "model_unavailable",
  "internal",
  "residency_unsatisfiable",
  "stale_delta",
  "reconnect_failed",
];

/** A notice with the recovery that fits it. `children` are further ways out that only the page knows. */
export function Trouble({
  error,
  retry,
  children,
}: {
  error: Error | null | undefined;
  retry?: () => unknown;
  children?: ReactNode;
}): ReactNode {
  if (!error) return null;
  const { code = "", recovery, address = "" } = error instanceof Notice ? error : ({} as Partial<Notice>);
  const home = code === "wrong_cell" && /^https?:\/\//.test(address) ? new URL(address).origin : undefined;
  const ways = [
    retry && passing.includes(code) && (
      <Button key="retry" size="xs" variant="default" onClick={retry}>
        Try again
      </Button>
    ),
    home && (
      <Button key="home" size="xs" variant="default" component="a" href={home + location.pathname}>
        Open the home cell
      </Button>
    ),
    code === "unauthenticated" && location.pathname !== "/" && (
      <Button key="in" size="xs" variant="default" component="a" href="/">
        Sign in again
      </Button>
    ),
  ].filter(Boolean);
  return (
    <Alert color="red" variant="light" icon={<CircleAlert size={18} />}>
      <Text size="sm" fw={500} className="verbatim">
        {error.message}
      </Text>
      {recovery && <Text size="sm">{recovery}</Text>}
      {(ways.length > 0 || children) && (
        <Group gap="xs" mt="xs">
          {ways}
          {children}
        </Group>
      )}
    </Alert>
  );
}
