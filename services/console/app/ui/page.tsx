import { Center, Container, Group, Loader, Paper, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Trouble } from "./trouble.tsx";

export function Page({
  title,
  about,
  actions,
  children,
}: {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}): ReactNode {
  useDocumentTitle(`${title} · Cloister`);
  return (
    <Container size="lg" py="lg">
      <Group justify="space-between" align="flex-start" mb="lg">
        <div>
          <Title order={1} size="h3" className="verbatim">
            {title}
          </Title>
          {about && (
            <Text c="dimmed" size="sm" mt={2}>
              {about}
            </Text>
          )}
        </div>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      <Stack gap="lg">{children}</Stack>
    </Container>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <Paper p="xl" ta="center" bg="var(--surface)">
      <Text fw={600}>{title}</Text>
      <Text c="dimmed" size="sm" mt={4} component="div">
        {children}
      </Text>
    </Paper>
  );
}

export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children(data: Data): ReactNode;
}): ReactNode {
  if (query.error) return <Trouble error={query.error} retry={query.refetch} />;
  return query.data === undefined ? (
    <Center p="xl">
      <Loader size="sm" aria-label="Loading" />
    </Center>
  ) : (
    children(query.data)
  );
}
