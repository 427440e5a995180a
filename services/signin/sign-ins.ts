import { hash, randomBytes } from "node:crypto";
import type { AdminRole } from "../store/keys.ts";
import type { SignIn, SignInStore } from "../store/sign-ins.ts";

export const linkMinutes = 15;
export const signInSeconds = 12 * 3600;

export const digestOf = (secret: string): string => hash("sha256", secret);

/** The token goes after `#`, so that no proxy or log sees it. */
export async function makeLink(
  store: SignInStore,
  url: string,
  { user, role }: { user: string; role: AdminRole | null },
): Promise<string> {
  const token = randomBytes(24).toString("base64url");
  const signIn = { user, role, groups: [], keyHash: null };
  await store.addSignIn("link", digestOf(token), signIn, Date.now() + linkMinutes * 60_000);
  return `${url.replace(/\/$/, "")}/#link=${token}`;
}

/** Returns the cookie's value. Only its hash is stored. */
export async function beginSignIn(store: SignInStore, signIn: SignIn): Promise<string> {
  const token = `closi_${randomBytes(32).toString("hex")}`;
  // An erasure finds a person by their principals.
  if (!signIn.keyHash) await store.knownPrincipal("", signIn.user);
  await store.addSignIn("browser", digestOf(token), signIn, Date.now() + signInSeconds * 1000);
  return token;
}
