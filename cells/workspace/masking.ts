import { replaceSpans } from "../guard/aliases.ts";
import { mergeSpans } from "../guard/detect/merge.ts";
import { Intercept } from "../guard/intercept.ts";
import type { Finder, Span, ValueKind } from "../guard/kinds.ts";
import { clears, higher } from "../policy/labels.ts";
import type { Policy, Workspace } from "../policy/policy.ts";
import type { Cell } from "../turn/ports.ts";
import { clearanceOf, type Who } from "../turn/site.ts";

/** The built-in detector, with the workspace's own terms. */
export function finderOf({ guards: { detect } }: Cell, { findOwn }: Workspace): Finder {
  return findOwn ? (text): Span[] => mergeSpans([detect(text), findOwn(text)]) : detect;
}

/** Absent where the reader is cleared for every kind. `typed` is asked for only if it is needed. */
export function interceptFor(cell: Cell, policy: Policy, who: Who, typed: () => string[]): Intercept | undefined {
  const workspace = policy.workspaces.get(who.workspace);
  if (policy.visibleFrom.size === 0 || !workspace) return undefined;
  const clearance = clearanceOf(policy, who);
  const hidden = new Set<ValueKind>();
  for (const [kind, label] of policy.visibleFrom) if (!clears(policy.labels, clearance, label)) hidden.add(kind);
  return hidden.size > 0 ? new Intercept(finderOf(cell, workspace), hidden, typed()) : undefined;
}

/** Stored or fetched text, without the kinds of value that this reader is not cleared for. */
export function maskedFor(cell: Cell, who: Who, text: string): string {
  const intercept = interceptFor(cell, cell.policy(), who, () => []);
  return intercept ? replaceSpans(text, intercept.spans(text), intercept.mask) : text;
}

/** The highest of `atLeast` and what the text's markings and kinds of value give it. */
export function labelOfText(cell: Cell, workspace: Workspace, text: string, atLeast: string): string {
  const { labels, raising, findMarking } = cell.policy();
  const kinds = new Set(raising.size > 0 ? finderOf(cell, workspace)(text).map(({ type }) => type) : []);
  return [...kinds].reduce(
    (label, kind) => higher(labels, label, raising.get(kind) ?? label),
    findMarking(text, atLeast),
  );
}
