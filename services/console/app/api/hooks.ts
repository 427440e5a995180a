import {
  QueryCache,
  QueryClient,
  type UseMutationResult,
  type UseQueryResult,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { type Answer, type Asked, api, type Call, Notice, scope } from "./client.ts";

export const isSignedOut = (error: unknown): boolean => error instanceof Notice && error.code === "unauthenticated";

export const queries = new QueryClient({
  queryCache: new QueryCache({
    onError(error, { queryKey }): void {
      if (isSignedOut(error) && queryKey[0] !== "GET /v1/me") void refresh("GET /v1/me");
    },
  }),
  defaultOptions: { queries: { retry: false, staleTime: 2000 } },
});

export function useApi<Name extends Call>(
  name: Name,
  asked?: Asked<Name>,
  options?: { refetchInterval?: number; enabled?: boolean },
): UseQueryResult<Answer<Name>> {
  return useQuery({
    queryKey: [name, scope.workspace, asked],
    queryFn: ({ signal }) => api(name, { ...asked, signal }),
    ...options,
  });
}

export async function refresh(...names: Call[]): Promise<void> {
  await Promise.all(names.map((name) => queries.invalidateQueries({ queryKey: [name] })));
}

/** A call that changes something. The `stale` ones are read again after it. */
export function useChange<Name extends Call>(
  name: Name,
  ...stale: Call[]
): UseMutationResult<Answer<Name>, Error, Asked<Name>> {
  return useMutation({ mutationFn: (asked: Asked<Name>) => api(name, asked), onSuccess: () => refresh(...stale) });
}
