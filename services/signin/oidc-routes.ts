import type { FastifyInstance, FastifyReply } from "fastify";
import { z } from "zod";
import { Fault, notice, noticeKinds } from "../../cells/turn/notice.ts";
import { plainPage, sendPage } from "../console/pages.ts";
import type { GatewayContext } from "../gateway/context.ts";
import type { SignIn } from "../store/sign-ins.ts";
import { cookieOf } from "./cookies.ts";
import type { IdentityProvider } from "./identity-provider.ts";
import { originOf } from "./site.ts";

const attemptSeconds = 600;

/** A path of this origin. Browsers read `//` and `/\` as the start of another. */
const nextSchema = z
  .string()
  .regex(/^\/(?![/\\])[\x21-\x7e]{0,1000}$/)
  .catch("/");

/** The attempt is kept in the browser, so any replica can finish it and a stranger can make the cell store nothing. */
export function registerOidcSignIn(
  app: FastifyInstance,
  { config: { http, oidc }, cell, credentials }: GatewayContext,
  admit: (reply: FastifyReply, signIn: SignIn) => Promise<unknown>,
): void {
  const cookie = cookieOf(http, `cloister-${cell.id}-attempt`, "lax", attemptSeconds);

  function page(path: string, handle: (reply: FastifyReply, provider: IdentityProvider) => Promise<string>): void {
    app.get(path, async (_request, reply) => {
      try {
        const provider = oidc?.clientId && credentials.provider;
        if (!provider) throw new Fault(notice("not_found", "This cell has no `oidc.clientId`.", { recovery: "" }));
        return reply.header("cache-control", "no-store").redirect(await handle(reply, provider), 303);
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        const { code, message, recovery } = error.notice;
        return sendPage(reply.code(noticeKinds[code].status), plainPage("Not signed in", `${message} ${recovery}`));
      }
    });
  }

  page("/auth/login", async (reply, provider) => {
    const { url, attempt } = await provider.begin(`${originOf(http, reply.request)}/auth/callback`);
    const next = nextSchema.parse((reply.request.query as { next?: unknown }).next);
    cookie.set(reply, [attempt.state, attempt.nonce, attempt.verifier, next].join(" "));
    return url;
  });

  page("/auth/callback", async (reply, provider) => {
    const { request } = reply;
    const [state, nonce, verifier, next] = cookie.read(request)?.split(" ") ?? [];
    if (!state || !nonce || !verifier) {
      const message = "This sign-in began in another browser, or more than ten minutes ago.";
      throw new Fault(notice("unauthenticated", message, { recovery: "Start again." }));
    }
    cookie.clear(reply);
    const person = await provider.finish(new URL(request.url, originOf(http, request)), { state, nonce, verifier });
    await admit(reply, { ...person, role: null, keyHash: null });
    return nextSchema.parse(next);
  });
}
