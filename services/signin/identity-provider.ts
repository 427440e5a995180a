export type Identified = { user: string; groups: string[] };

/** What a browser keeps between leaving for the provider and coming back. */
export type Attempt = { state: string; nonce: string; verifier: string };

/** The OIDC provider. Each method throws a `Fault` that says what was wrong. */
export type IdentityProvider = {
  verify(token: string): Promise<Identified>;
  begin(redirectUri: string): Promise<{ url: string; attempt: Attempt }>;
  finish(callback: URL, attempt: Attempt): Promise<Identified>;
};
