import { z } from "zod";
import type { Operation } from "../gateway/operation.ts";
import { adminRoles } from "../store/keys.ts";

export const meSchema = z.object({
  user: z.string(),
  cell: z.string(),
  role: z.enum(adminRoles).nullable(),
  administers: z.array(z.string()).describe("Organisations."),
  workspaces: z.array(
    z.object({
      id: z.string(),
      organization: z.string().nullable(),
      role: z.enum(["owner", "member"]),
      clearance: z.string(),
      address: z.string().optional().describe("The home cell's URL, where that is another cell."),
    }),
  ),
});

export const linkSchema = z.strictObject({ token: z.string().trim().max(256) });
export const keySchema = z.strictObject({ key: z.string().trim().max(256) });

export const signInOperations: Operation[] = [
  { method: "get", path: "/v1/me", id: "getMe", summary: "Who the caller is, and where", response: meSchema },
  {
    method: "get",
    path: "/auth/methods",
    id: "getAuthMethods",
    summary: "How a browser can sign in, beside a link or a key",
    response: z.object({ oidc: z.boolean() }),
    open: true,
  },
  {
    method: "post",
    path: "/auth/link",
    id: "redeemLink",
    summary: "Signs a browser in with a one-time link's token",
    body: linkSchema,
    response: meSchema,
    open: true,
  },
  {
    method: "post",
    path: "/auth/key",
    id: "signInWithKey",
    summary: "Signs a browser in for as long as a key is good, up to 12 hours",
    body: keySchema,
    response: meSchema,
    open: true,
  },
  {
    method: "post",
    path: "/auth/logout",
    id: "signOut",
    summary: "Ends a browser's sign-in",
    response: z.object({}),
    open: true,
  },
  {
    method: "post",
    path: "/v1/admin/{method}",
    id: "callAdmin",
    summary: "A unary method of the admin API, such as listCells, in protobuf's JSON",
    body: z.looseObject({}),
    response: z.looseObject({}),
  },
];
