import { z } from "zod";
import { type Notice, noticeCodes, noticeKinds } from "../../cells/turn/notice.ts";

export const errorSchema = z.object({
  error: z.object({
    message: z.string(),
    type: z.string(),
    param: z.string().nullable(),
    code: z.enum(noticeCodes),
    recovery: z.string().describe("What the caller can do about it."),
  }),
});

const types: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  500: "api_error",
  503: "api_error",
};

/** OpenAI's error object, with a recovery. */
export function errorBody({ code, message, recovery, param }: Notice): z.output<typeof errorSchema> {
  const type = types[noticeKinds[code].status] ?? "invalid_request_error";
  return { error: { message, type, param: param ?? null, code, recovery } };
}

export function noticeHeaders({ code, address }: Notice): Record<string, string> {
  if (address) return { location: new URL(address).href };
  if (code === "unauthenticated") return { "www-authenticate": "Bearer" };
  return noticeKinds[code].countedOnly ? { "retry-after": "1" } : {};
}
