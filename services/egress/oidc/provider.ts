import { createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify, customFetch as keysFetch } from "jose";
import { LRUCache } from "lru-cache";
import * as client from "openid-client";
import { Fault } from "../../../cells/turn/notice.ts";
import type { OidcConfig } from "../../config/oidc-schema.ts";
import { onLoopback } from "../../config/provider-schema.ts";
import type { Attempt, Identified, IdentityProvider } from "../../signin/identity-provider.ts";
import type { Env } from "../connections.ts";
import { claimOf, identifiedBy, refused } from "./claims.ts";
import { ProviderConnections, providerFault } from "./connections.ts";

/** Neither a failure nor a stream of unknown keys makes the cell ask more often than this. */
const pauseMs = 1000;
const clockToleranceSeconds = 30;

type Discovered = { server: client.Configuration; issuer: string; keys: JWTVerifyGetKey };

/** It connects at the first token or sign-in, so a cell starts and takes keys while its provider is away. */
export class OidcProvider implements IdentityProvider {
  readonly #config: OidcConfig;
  readonly #env: Env;
  readonly #connections: ProviderConnections;
  readonly #discovered = new LRUCache<"only", Promise<Discovered>>({ max: 1, ttl: 86_400_000 });

  constructor(config: OidcConfig, env: Env) {
    this.#config = config;
    this.#env = env;
    this.#connections = new ProviderConnections(config, env);
  }

  async verify(token: string): Promise<Identified> {
    const { issuer, keys } = await this.#discover();
    const { audience } = this.#config;
    const checks = { issuer, audience, requiredClaims: ["exp"], clockTolerance: clockToleranceSeconds };
    const { payload } = await jwtVerify(token, keys, checks).catch((error: Error) => {
      const ofKeys = error instanceof errors.JWKSInvalid || (error as errors.JOSEError).code === errors.JOSEError.code;
      throw ofKeys ? providerFault("did not give its keys") : faultOf(error);
    });
    return identifiedBy(payload, this.#config);
  }

  /** Throws if a sign-in could not begin. */
  async probe(): Promise<void> {
    const { clientSecretEnv } = this.#config;
    if (clientSecretEnv && !this.#secret) throw providerFault(`needs the client's secret in ${clientSecretEnv}`);
    await this.#discover();
  }

  async begin(redirectUri: string): Promise<{ url: string; attempt: Attempt }> {
    const { scopes } = this.#config;
    await this.probe();
    const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
    const { href } = client.buildAuthorizationUrl((await this.#discover()).server, {
      redirect_uri: redirectUri,
      scope: [...new Set(["openid", ...scopes])].join(" "),
      state,
      nonce,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
    });
    return { url: href, attempt: { state, nonce, verifier } };
  }

  async finish(callback: URL, { state, nonce, verifier }: Attempt): Promise<Identified> {
    const { server } = await this.#discover();
    const { userClaim, groupsClaim } = this.#config;
    try {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(server, callback, checks);
      const claims = tokens.claims() as client.IDToken;
      const lacking = [userClaim, groupsClaim].some((name) => claimOf(claims, name) === undefined);
      const asks = lacking && server.serverMetadata().userinfo_endpoint;
      const more = asks ? await client.fetchUserInfo(server, tokens.access_token, claims.sub) : {};
      return identifiedBy({ ...more, ...claims }, this.#config);
    } catch (error) {
      throw faultOf(error as Error);
    }
  }

  close(): Promise<void> {
    return this.#connections.close();
  }

  get #secret(): string | undefined {
    return this.#env[this.#config.clientSecretEnv ?? ""]?.trim();
  }

  #discover(): Promise<Discovered> {
    const known = this.#discovered.get("only");
    if (known) return known;
    const asked: Promise<Discovered> = this.#readDiscovery().catch((error: Error) => {
      this.#discovered.set("only", asked, { ttl: pauseMs });
      throw error.cause instanceof Fault ? error.cause : providerFault("has no discovery document for this issuer");
    });
    this.#discovered.set("only", asked);
    return asked;
  }

  async #readDiscovery(): Promise<Discovered> {
    const { issuer, audience, clientId = audience } = this.#config;
    const [{ fetch: send }, secret] = [this.#connections, this.#secret];
    const server = await client.discovery(
      new URL(issuer),
      clientId,
      undefined,
      secret ? client.ClientSecretBasic(secret) : client.None(),
      { [client.customFetch]: send, execute: onLoopback(issuer) ? [client.allowInsecureRequests] : [] },
    );
    const metadata = server.serverMetadata();
    const keys = createRemoteJWKSet(new URL(metadata.jwks_uri ?? ""), { [keysFetch]: send, cooldownDuration: pauseMs });
    return { server, issuer: metadata.issuer, keys };
  }
}

/** The provider's own words are left out, but for its error code: they may come from anyone's link. */
function faultOf(error: Error & { error?: unknown }): Fault {
  if (error instanceof Fault) return error;
  if (error.cause instanceof Fault) return error.cause;
  return refused(/^\w{1,64}$/.test(String(error.error ?? "")) ? `the provider said ${error.error}` : error.message);
}
