import { fastifyCookie } from "@fastify/cookie";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { CellConfig } from "../config/cell-schema.ts";

export type Cookie = {
  read(request: FastifyRequest): string | undefined;
  set(reply: FastifyReply, value: string): void;
  clear(reply: FastifyReply): void;
};

/** Browsers share cookies between the ports of a host, so `name` should hold the cell's id. */
export function cookieOf(http: CellConfig["http"], name: string, sameSite: "strict" | "lax", seconds: number): Cookie {
  const secure = http.tls !== undefined || /^https:/i.test(http.publicUrl ?? "");
  const fullName = secure ? `__Host-${name}` : name;
  const send = (reply: FastifyReply, value: string, maxAge: number): void => {
    const attributes = { path: "/", httpOnly: true, secure, sameSite, maxAge };
    reply.header("set-cookie", fastifyCookie.serialize(fullName, value, attributes));
  };
  return {
    read: ({ headers }) => (headers.cookie ? fastifyCookie.parse(headers.cookie)[fullName] : undefined),
    set: (reply, value) => send(reply, value, seconds),
    clear: (reply) => send(reply, "", 0),
  };
}
