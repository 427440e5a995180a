import { fastifyCookie } from "@fastify/cookie";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { registerAdminOverHttp, requireAdminKeysAllowed } from "../admin/over-http.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { bareKeyOf, type GatewayContext } from "../gateway/context.ts";
import { parseJson, validate } from "../gateway/json-body.ts";
import { readBody } from "../gateway/read-body.ts";
import { isApiKey } from "../keys/api-keys.ts";
import type { SignIn } from "../store/sign-ins.ts";
import { cookieOf } from "./cookies.ts";
import { describeIdentity } from "./me.ts";
import { registerOidcSignIn } from "./oidc-routes.ts";
import { keySchema, linkSchema } from "./operations.ts";
import { isPass } from "./passes.ts";
import { isSignInToken } from "./shapes.ts";
import { beginSignIn, digestOf, linkMinutes, signInSeconds } from "./sign-ins.ts";
import { requireOwnPage } from "./site.ts";

const maxBodyBytes = 2 ** 16;

function signedOut(message: string, recovery = "Sign in, or send a key."): Fault {
  return new Fault(notice("unauthenticated", message, { recovery }));
}

/** Adds the ways to sign in, and lets every other route take a cookie for a key. */
export function registerSignIn(app: FastifyInstance, http: CellConfig["http"], context: GatewayContext): void {
  const { cell, store, credentials } = context;
  // Registering it loads its parser. Without its hook, a call that has no cookie pays nothing.
  app.register(fastifyCookie, { hook: false });
  const cookie = cookieOf(http, `cloister-${cell.id}`, "strict", signInSeconds);

  app.addHook("onRequest", (request, reply, done) => {
    const { headers } = request;
    const key = bareKeyOf(headers);
    if (key && (isSignInToken(key) || isPass(key) || key.includes(" "))) throw signedOut("This is no key.");
    const token = !key && headers["x-cloister-csrf"] && cookie.read(request);
    if (token && isSignInToken(token)) {
      requireOwnPage(http, request);
      headers["x-api-key"] = token;
      reply.header("cache-control", "no-store");
    }
    done();
  });

  async function bodyOf(request: FastifyRequest): Promise<unknown> {
    requireOwnPage(http, request);
    return parseJson(await readBody(request.raw, maxBodyBytes, () => {}));
  }

  async function me(key: string | undefined, reply: FastifyReply): Promise<unknown> {
    const identity = key && (await credentials.identify(key));
    if (!identity) throw signedOut("You are not signed in.");
    reply.header("cache-control", "no-store");
    return describeIdentity(cell, identity);
  }

  async function signOut(request: FastifyRequest): Promise<void> {
    const token = cookie.read(request);
    if (token) await credentials.signOut(token);
  }

  async function admit(reply: FastifyReply, signIn: SignIn): Promise<string> {
    await signOut(reply.request);
    const token = await beginSignIn(store, signIn);
    cookie.set(reply, token);
    return token;
  }

  app.get("/v1/me", ({ headers }, reply) => me(bareKeyOf(headers), reply));
  app.get("/auth/methods", async () => ({ oidc: context.config.oidc?.clientId !== undefined }));

  app.post("/auth/link", async (request, reply) => {
    const { token } = validate(linkSchema, await bodyOf(request));
    const signIn = await store.takeSignIn("link", digestOf(token));
    if (signIn) return me(await admit(reply, signIn), reply);
    throw signedOut(`A link works once, for ${linkMinutes} minutes.`, "Make a new one with `cloister console`.");
  });

  app.post("/auth/key", async (request, reply) => {
    const { key } = validate(keySchema, await bodyOf(request));
    const identity = isApiKey(key) && (await credentials.identify(key));
    if (!identity) throw signedOut("The key is unknown, expired or revoked.", "Ask an operator for a new key.");
    if (identity.role) requireAdminKeysAllowed(context.config);
    return me(await admit(reply, { user: identity.user, role: null, groups: [], keyHash: digestOf(key) }), reply);
  });

  app.post("/auth/logout", async (request, reply) => {
    requireOwnPage(http, request);
    await signOut(request);
    cookie.clear(reply);
    return {};
  });

  registerOidcSignIn(app, context, admit);
  registerAdminOverHttp(app, context);
}
