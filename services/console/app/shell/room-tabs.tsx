import { Button, Group } from "@mantine/core";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";

const tabs = [
  ["/chat", "Assistant"],
  ["/documents", "Data"],
  ["/workspace", "Parties and egress"],
  ["/receipts", "Audit"],
] as const;

/** They stand in the header of every page, and depend on no role. */
export function RoomTabs(): ReactNode {
  const [location] = useLocation();
  return (
    <Group component="nav" aria-label="Clean room" h={40} px="sm" gap={2} wrap="nowrap">
      {tabs.map(([href, title]) => (
        <Button
          key={href}
          component={Link}
          href={href}
          size="compact-sm"
          fz={{ base: 12, xs: "sm" }}
          variant={location.startsWith(href) ? "light" : "subtle"}
          aria-current={location.startsWith(href) ? "page" : undefined}
        >
          {title}
        </Button>
      ))}
    </Group>
  );
}
