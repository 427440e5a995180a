import { Group, Paper, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Answer } from "../api/client.ts";
import { useApi } from "../api/hooks.ts";
import { Label } from "../ui/label.tsx";
import { Loaded } from "../ui/page.tsx";
import { Pager, usePaging } from "./parts.tsx";

const limit = 50;

export function Passage({
  passage: { number, page, label, text },
  children,
}: {
  passage: Answer<"GET /v1/search">["results"][number];
  children?: ReactNode;
}): ReactNode {
  return (
    <Paper component="article" withBorder p="sm">
      <Group gap="xs" mb={4}>
        {children}
        <Text size="xs" c="dimmed" mr="auto">
          Passage {number}
          {page !== undefined && `, page ${page}`}
        </Text>
        <Label label={label} />
      </Group>
      <Text size="sm" className="verbatim">
        {text}
      </Text>
    </Paper>
  );
}

/** It opens at the page that holds the passage `at`. */
export function Passages({ name, at = 1 }: { name: string; at?: number }): ReactNode {
  const paging = usePaging(Array.from({ length: Math.floor((at - 1) / limit) }, (_, page) => (page + 1) * limit + 1));
  const from = paging.cursor ?? 1;
  const reading = useApi("GET /v1/documents/{name}", { params: { name }, query: { from, limit } });
  return (
    <Loaded query={reading}>
      {({ passages, total }) => (
        <Stack gap="xs">
          {passages.map((passage) => (
            <Passage key={passage.number} passage={passage} />
          ))}
          <Pager paging={paging} next={from + limit <= total ? from + limit : null} />
        </Stack>
      )}
    </Loaded>
  );
}
