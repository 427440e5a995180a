import { useMemo } from "react";
import { parse } from "yaml";
import type { PolicyDocument } from "../../../../cells/policy/schema.ts";
import { useAdmin } from "../api/admin.ts";

export function usePolicy(): PolicyDocument | undefined {
  const text = useAdmin("getPolicy", {}).data?.policy;
  return useMemo(() => (text ? parse(text) : undefined), [text]);
}

export function usersOf(policy: PolicyDocument | undefined, workspace: string): string[] {
  return policy?.workspaces.find(({ id }) => id === workspace)?.members.flatMap(({ user }) => user ?? []) ?? [];
}
