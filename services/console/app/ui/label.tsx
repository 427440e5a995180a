import { Badge } from "@mantine/core";
import type { ReactNode } from "react";

const usual: Record<string, { tint: string; solid: string }> = {
  public: { tint: "green", solid: "#1c6b2e" },
  internal: { tint: "blue", solid: "#14538f" },
  confidential: { tint: "orange", solid: "#9a3a00" },
  secret: { tint: "red", solid: "#a61e1e" },
};

export function colourOfLabel(label: string): { tint: string; solid: string } {
  return Object.hasOwn(usual, label) ? (usual[label] as (typeof usual)[string]) : { tint: "grape", solid: "#7b2491" };
}

export function Label({ label }: { label: string }): ReactNode {
  return (
    <Badge variant="light" size="sm" radius="sm" color={colourOfLabel(label).tint} miw="max-content">
      {label}
    </Badge>
  );
}
