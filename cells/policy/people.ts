import type { Member, Policy, Workspace } from "./policy.ts";
import type { PolicyDocument } from "./schema.ts";

/** `groups` are those of the token that they came with. They belong to that one call or run, and are kept nowhere else. */
export type Person = { user: string; groups?: string[] | undefined };

/** A user's own entry holds, and otherwise that of the first group that lists them or that their token names. */
export function memberOf(workspace: Workspace | undefined, { user, groups }: Person): Member | undefined {
  const listed = workspace?.members.get(user);
  if (!workspace || !groups?.length) return listed;
  const joined = [...workspace.groups].filter(([name]) => groups.includes(name) || listed?.groups.includes(name));
  // A group of another party must not open that party's documents.
  const own = joined.filter(([, { party }]) => party === (listed ?? joined[0]?.[1])?.party);
  const held = listed?.alone ? listed : own[0]?.[1];
  return held && { ...held, groups: own.map(([name]) => name) };
}

function isNamed(names: PolicyDocument["operators"], { user, groups = [] }: Person): boolean {
  return (names ?? []).some((name) => name.user === user || (name.group !== undefined && groups.includes(name.group)));
}

export function roleOf({ document }: Policy, person: Person): "operator" | "auditor" | null {
  if (isNamed(document.operators, person)) return "operator";
  return isNamed(document.auditors, person) ? "auditor" : null;
}

/** The ids of the organisations that name this person among their `administrators`. */
export function administeredBy({ document }: Policy, person: Person): string[] {
  return document.organizations.filter(({ administrators }) => isNamed(administrators, person)).map(({ id }) => id);
}
