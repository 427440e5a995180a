import {
  create,
  type DescMessage,
  fromJson,
  type MessageInitShape,
  type MessageShape,
  toJson,
} from "@bufbuild/protobuf";
import { type UseMutationResult, type UseQueryResult, useMutation, useQuery } from "@tanstack/react-query";
import { AdminService } from "../../../../proto/cloister/admin/v1/admin_pb.ts";
import { request } from "./client.ts";
import { queries } from "./hooks.ts";

type Methods = typeof AdminService.method;
type Method = keyof Methods;

export type AdminAsked<Name extends Method> = MessageInitShape<Methods[Name]["input"]>;
export type AdminAnswer<Name extends Method> = MessageShape<Methods[Name]["output"]>;

function bodyOf(name: Method, asked: object): unknown {
  const input: DescMessage = AdminService.method[name].input;
  return toJson(input, create(input, asked as never));
}

export async function admin<Name extends Method>(name: Name, asked: AdminAsked<Name>): Promise<AdminAnswer<Name>> {
  const response = await request("POST", `/v1/admin/${name}`, { body: bodyOf(name, asked) });
  const output: DescMessage = AdminService.method[name].output;
  return fromJson(output, await response.json(), { ignoreUnknownFields: true }) as AdminAnswer<Name>;
}

export function useAdmin<Name extends Method>(
  name: Name,
  asked: AdminAsked<Name>,
  options?: { refetchInterval?: number; enabled?: boolean },
): UseQueryResult<AdminAnswer<Name>> {
  return useQuery({ queryKey: [name, bodyOf(name, asked)], queryFn: () => admin(name, asked), ...options });
}

/** `stale` is read again after it. */
export function useOrder<Name extends Method>(
  name: Name,
  stale: Method,
): UseMutationResult<AdminAnswer<Name>, Error, AdminAsked<Name>> {
  return useMutation({
    mutationFn: (asked: AdminAsked<Name>) => admin(name, asked),
    onSuccess: () => queries.invalidateQueries({ queryKey: [stale] }),
    // A new key must not outlive its dialog.
    gcTime: 0,
  });
}
