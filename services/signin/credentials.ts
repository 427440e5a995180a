import { LRUCache } from "lru-cache";
import { memberOf, type Person, roleOf } from "../../cells/policy/people.ts";
import type { Policy } from "../../cells/policy/policy.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Authority } from "../fabric/authority.ts";
import { type ApiKeys, cacheMs } from "../keys/api-keys.ts";
import type { AdminRole, KeyHolder } from "../store/keys.ts";
import type { SignIn, SignInStore } from "../store/sign-ins.ts";
import type { IdentityProvider } from "./identity-provider.ts";
import { isPass, type Pass, readPass, writePass } from "./passes.ts";
import { isJwt, isSignInToken, namesPerson } from "./shapes.ts";
import { digestOf } from "./sign-ins.ts";

/** Someone known by a key has that key's one workspace or role. Anyone else has what the policy gives them. */
export type Identity = Person & { role: AdminRole | null; byKey?: KeyHolder };

type Parts = {
  keys: ApiKeys;
  store: SignInStore;
  policy(): Policy;
  authority: Authority | undefined;
  provider: IdentityProvider | undefined;
};

/** Says who is behind a key, a browser's sign-in, an OIDC token, or another cell's pass. */
export class Credentials {
  readonly provider: IdentityProvider | undefined;
  readonly #parts: Parts;
  readonly #signIns = new LRUCache<string, Promise<SignIn | undefined>>({ max: 10_000, ttl: cacheMs });

  constructor(parts: Parts) {
    this.#parts = parts;
    this.provider = parts.provider;
  }

  /** For a workspace's API. `credential` is what `keyOf` gives: a person's token is followed by the workspace. */
  holderOf(credential: string): Promise<KeyHolder | undefined> {
    const [key = "", workspace] = credential.split(" ", 2);
    return namesPerson(key) ? this.#memberOf(key, workspace) : this.#holderOfKey(credential);
  }

  get hasProvider(): boolean {
    return this.#parts.provider !== undefined;
  }

  /** For the admin API. A holder without a role may do nothing there. */
  async adminOf(key: string): Promise<KeyHolder | undefined> {
    if (!namesPerson(key)) return this.#holderOfKey(key);
    const identity = await this.identify(key);
    return identity && this.#withPass(identity.byKey ?? (await this.#holderIn("", identity, identity.role)));
  }

  async identify(key: string): Promise<Identity | undefined> {
    const { keys, provider } = this.#parts;
    if (isJwt(key)) return provider && this.#asPerson(await provider.verify(key), null);
    if (!isSignInToken(key)) return asKey(await keys.holderOf(key));
    const signIn = await this.#signInOf(digestOf(key));
    if (signIn?.keyHash) return asKey(await keys.holderOfDigest(signIn.keyHash));
    return signIn && this.#asPerson(signIn, signIn.role);
  }

  /** Other replicas follow within half a second. */
  async signOut(token: string): Promise<void> {
    await this.#parts.store.takeSignIn("browser", digestOf(token));
    this.#signIns.delete(digestOf(token));
  }

  #signInOf(digest: string): Promise<SignIn | undefined> {
    let lookup = this.#signIns.get(digest);
    if (!lookup) {
      lookup = this.#parts.store.findSignIn(digest);
      this.#signIns.set(digest, lookup);
    }
    return lookup;
  }

  #asPerson({ user, groups = [] }: Person, given: AdminRole | null): Identity {
    const policy = this.#parts.policy();
    const person = { user, groups: groups.filter((group) => policy.groups.has(group)) };
    return { ...person, role: given === "operator" ? given : (roleOf(policy, person) ?? given) };
  }

  async #memberOf(key: string, workspace: string | undefined): Promise<KeyHolder | undefined> {
    const identity = await this.identify(key);
    if (!identity) return undefined;
    const { byKey } = identity;
    if (byKey && (byKey.role || !workspace || workspace === byKey.principal.workspace)) return this.#withPass(byKey);
    if (!workspace) {
      const more = { param: "x-cloister-workspace", recovery: "Send one that GET /v1/me lists." };
      throw new Fault(notice("invalid_request", "The header x-cloister-workspace must name a workspace.", more));
    }
    if (byKey || !memberOf(this.#parts.policy().workspaces.get(workspace), identity))
      throw new Fault(notice("forbidden", "You are not signed in as a member of this workspace."));
    return this.#withPass(await this.#holderIn(workspace, identity, null));
  }

  /** A person's sign-ins and tokens count as one key, so that signing in again renews no budget. */
  async #holderIn(workspace: string, { user, groups }: Person, role: AdminRole | null): Promise<KeyHolder> {
    const principal = await this.#parts.store.knownPrincipal(workspace, user);
    return {
      principal: groups?.length ? { ...principal, groups } : principal,
      key: `signin-${principal.id}`,
      agent: null,
      role,
      expiresAtMs: null,
      leasedUntilMs: null,
    };
  }

  #holderOfKey(key: string): Promise<KeyHolder | undefined> {
    const { keys, authority } = this.#parts;
    const pass = authority && isPass(key) && readPass(authority, key);
    return pass ? this.#holderOfPass(pass) : keys.holderOf(key);
  }

  async #holderOfPass(pass: Pass): Promise<KeyHolder> {
    return { ...(await this.#holderIn(pass.workspace, pass, pass.role)), key: pass.key, agent: pass.agent };
  }

  #withPass(holder: KeyHolder): KeyHolder {
    const { authority } = this.#parts;
    if (!authority) return holder;
    const { key, agent, role, principal } = holder;
    const { user, workspace, groups } = principal;
    return { ...holder, pass: (): string => writePass(authority, { key, agent, role, user, workspace, groups }) };
  }
}

function asKey(holder: KeyHolder | undefined): Identity | undefined {
  return holder && { user: holder.principal.user, role: holder.role, byKey: holder };
}
