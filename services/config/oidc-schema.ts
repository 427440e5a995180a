import { z } from "zod";
import { envName } from "./fabric-schema.ts";
import { onLoopback } from "./provider-schema.ts";

const name = z.string().min(1).max(512);

export const oidcSchema = z.strictObject({
  issuer: z
    .url({ protocol: /^https?$/, abort: true })
    .max(2048)
    .refine((url) => url.startsWith("https:") || onLoopback(url), "must be https, except on loopback")
    .describe("As in its tokens' `iss`. The cell reads its discovery document."),
  audience: name.describe("What a bearer token's `aud` must hold."),
  groupsClaim: name.default("groups").describe("The claim that lists groups. Dots lead into a nested one."),
  userClaim: name.default("sub").describe("The claim that is the user's name. People must be unable to choose it."),
  clientId: name.optional().describe("Lets browsers sign in. Its redirect URI is the cell's `/auth/callback`."),
  clientSecretEnv: envName.optional().describe("The variable that holds the client's secret, if it has one."),
  scopes: z.array(name).max(32).default(["profile", "email"]).describe("What a sign-in asks for, beside `openid`."),
  caFile: z.string().min(1).max(4096).optional().describe("PEM authorities to trust for it, in place of the system's."),
});

export type OidcConfig = z.output<typeof oidcSchema>;
