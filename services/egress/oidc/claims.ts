import { z } from "zod";
import { userSchema } from "../../../cells/policy/words.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { OidcConfig } from "../../config/oidc-schema.ts";
import type { Identified } from "../../signin/identity-provider.ts";

type Claims = Record<string, unknown>;

const groupsSchema = z.array(z.string().max(1024)).max(1000);

export function refused(why: string): Fault {
  const recovery = "Sign in again, or ask an operator to check `oidc` in cell.yaml.";
  return new Fault(notice("unauthenticated", `The token is not accepted: ${why}.`, { recovery }));
}

/** A name may hold dots itself, as a URL does. */
export function claimOf(claims: Claims, name: string): unknown {
  return claims[name] ?? name.split(".").reduce<unknown>((within, step) => (within as Claims)?.[step], claims);
}

export function identifiedBy(claims: Claims, { userClaim, groupsClaim }: OidcConfig): Identified {
  const user = userSchema.safeParse(claimOf(claims, userClaim)).data;
  const groups = groupsSchema.safeParse([claimOf(claims, groupsClaim) ?? []].flat()).data;
  if (!user) throw refused(`its claim ${userClaim} is not a user's name`);
  if (!groups) throw refused(`its claim ${groupsClaim} is not a list of up to 1,000 names`);
  if (userClaim === "email" && String(claims.email_verified) === "false") throw refused("its email is not verified");
  if (claims.events) throw refused("it tells of an event, such as a logout");
  return { user, groups };
}
