import { compilePolicy } from "../../cells/policy/policy.ts";
import type { PolicyDocument } from "../../cells/policy/schema.ts";

/** `before` and `after` are JSON, or empty where there is no value. */
export type Change = { path: string; before: string; after: string };

/** The lists whose entries have names, by the key that holds the name. */
const namedBy: Record<string, string> = { organizations: "id", workspaces: "id", members: "user", tools: "name" };

/** Order, spelling and defaults that are written out make no difference. Only the order of `labels` has a meaning. */
export function policyChanges(before: PolicyDocument, after: PolicyDocument): Generator<Change> {
  return changes("", "", withDefaults(before), withDefaults(after));
}

/** Fills in the defaults that depend on other keys, which the schema cannot. */
function withDefaults(document: PolicyDocument): unknown {
  const policy = compilePolicy(document);
  const workspaces = document.workspaces.map((workspace) => {
    const floor = policy.workspaces.get(workspace.id)?.floor;
    return {
      ...workspace,
      label: floor,
      members: workspace.members.map((member) => ({ ...member, clearance: member.clearance ?? floor })),
    };
  });
  return { ...document, relayUpTo: policy.relayUpTo ?? undefined, workspaces };
}

function* changes(path: string, key: string, before: unknown, after: unknown): Generator<Change> {
  const name = namedBy[key];
  if (name && Array.isArray(before) && Array.isArray(after) && [...before, ...after].every(isMap)) {
    const idOf = (entry: Record<string, string>): string | undefined => entry[name] ?? entry.group;
    const [old, next] = [before, after].map((list) => new Map(list.map((entry) => [idOf(entry), entry])));
    for (const id of new Set([...before, ...after].map(idOf))) {
      const pair = [old?.get(id), next?.get(id)] as const;
      yield* pair[0] && pair[1] ? changes(`${path}[${id}]`, "", ...pair) : [change(`${path}[${id}]`, ...pair)];
    }
  } else if (isMap(before ?? {}) && isMap(after ?? {})) {
    const [old, next] = [before ?? {}, after ?? {}] as [Record<string, unknown>, Record<string, unknown>];
    for (const each of Object.keys({ ...old, ...next }))
      yield* changes(path ? `${path}.${each}` : each, each, old[each], next[each]);
  } else if (meaningOf(key, before) !== meaningOf(key, after)) yield change(path, before, after);
}

function meaningOf(key: string, value: unknown): string | undefined {
  if (!Array.isArray(value) || key === "labels") return JSON.stringify(value);
  return [...new Set(value.map((entry) => JSON.stringify(entry)))].sort().join();
}

function isMap(value: unknown): boolean {
  return typeof value === "object" && !Array.isArray(value);
}

function change(path: string, before: unknown, after: unknown): Change {
  return { path, before: JSON.stringify(before) ?? "", after: JSON.stringify(after) ?? "" };
}
