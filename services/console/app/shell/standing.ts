import { createContext, use, useEffect } from "react";
import type { Answer } from "../api/client.ts";

export type Me = Answer<"GET /v1/me">;

/** `workspace` is absent for someone who is only an operator or auditor. */
export type Standing = {
  me: Me;
  workspace: Me["workspaces"][number] | undefined;
  setLabel(label: string | undefined): void;
};

export const StandingContext = createContext<Standing | undefined>(undefined);

export function useStanding(): Standing {
  return use(StandingContext) as Standing;
}

/** Raises the banner to the label of what a page shows. */
export function useBanner(label: string | undefined): void {
  const { setLabel } = useStanding();
  useEffect(() => {
    setLabel(label);
    return (): void => setLabel(undefined);
  }, [label, setLabel]);
}
