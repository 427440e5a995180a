import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import Provider from "oidc-provider";

const form = `<!doctype html><html lang="en"><title>Sign in</title><link rel="icon" href="data:,">
<main><h1>Identity provider</h1><form method="post">
<label>User <input name="login"></label> <button>Sign in</button></form></main></html>`;

/**
 * A real OIDC provider on loopback. `people` gives each user's groups. Put `oidc` in cell.yaml and `env` in the cell's
 * environment. Its form has the field "User" and the button "Sign in".
 */
export async function startIdentityProvider(people: Record<string, string[]>) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const secret = randomBytes(16).toString("hex");
  const provider = new Provider(issuer, {
    // A native client's loopback redirect may have any port, and a test's cell does not know its own yet.
    clients: [
      {
        client_id: "console",
        client_secret: secret,
        application_type: "native",
        redirect_uris: ["http://127.0.0.1/auth/callback", "http://localhost/auth/callback"],
      },
    ],
    jwks: { keys: [{ ...(await exportJWK(privateKey)), kid: "test" }] },
    cookies: { keys: [secret] },
    claims: { openid: ["sub"], profile: ["groups"], email: ["email"] },
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, groups: people[sub] ?? [] }) }),
  });

  async function interact(request: IncomingMessage, response: ServerResponse) {
    if (request.method === "GET") return response.setHeader("content-type", "text/html").end(form);
    const accountId = new URLSearchParams(await text(request)).get("login")!;
    const grant = new provider.Grant({ accountId, clientId: "console" });
    grant.addOIDCScope("openid profile email");
    const known = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, accountId in people ? known : { error: "access_denied" });
  }

  const handle = provider.callback();
  server.on("request", (request, response) =>
    request.url!.startsWith("/interaction/") ? interact(request, response) : handle(request, response),
  );
  return {
    issuer,
    oidc: { issuer, audience: "cloister", groupsClaim: "groups", clientId: "console", clientSecretEnv: "OIDC_SECRET" },
    env: { OIDC_SECRET: secret },
    /** A bearer token for the API. */
    token(sub: string, claims: JWTPayload = {}, key = privateKey) {
      const exp = Math.floor(Date.now() / 1000) + 600;
      return new SignJWT({ iss: issuer, aud: "cloister", sub, exp, groups: people[sub], ...claims })
        .setProtectedHeader({ alg: "RS256", kid: "test" })
        .sign(key);
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
