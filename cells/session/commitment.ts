import { canonical } from "../tools/arguments.ts";
import type { SessionPart } from "./parts.ts";
import { storable } from "./storable.ts";

/** What a session's receipt takes its digests of: the parts as their reader sees them, and as any store gives them back. */
export function committedText(parts: SessionPart[]): string {
  const plain = JSON.stringify(parts, (key, value: unknown) =>
    key === "signature" || key === "url" ? undefined : typeof value === "string" ? storable(value) : value,
  );
  return canonical(JSON.parse(plain));
}
