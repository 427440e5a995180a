import { z } from "zod";
import { skewMs } from "../../cells/device/credential.ts";
import { payloadOf } from "../../cells/fabric/signed.ts";
import { userSchema } from "../../cells/policy/words.ts";
import type { Authority } from "../fabric/authority.ts";
import { adminRoles } from "../store/keys.ts";

const prefix = "clopass_";
const passMs = 60_000;

const passSchema = z.object({
  key: z.string().regex(/^[\w-]{1,64}$/),
  user: userSchema,
  workspace: z.string().regex(/^[\w.-]{0,64}$/),
  groups: z.array(userSchema).optional(),
  agent: z
    .string()
    .regex(/^[\w.:@-]{1,128}$/)
    .nullable(),
  role: z.enum(adminRoles).nullable(),
  expiresAtMs: z.int(),
});

/** One cell's word to another for someone who signed in to it, as it gives its word for the keys that it makes. */
export type Pass = z.output<typeof passSchema>;

export const isPass = (key: string): boolean => key.startsWith(prefix);

export function writePass(authority: Authority, pass: Omit<Pass, "expiresAtMs">): string {
  const vouched = authority.vouch("pass", { ...pass, expiresAtMs: Date.now() + passMs });
  return prefix + Buffer.from(vouched).toString("base64url");
}

export function readPass(authority: Authority, key: string): Pass | undefined {
  const bytes = Buffer.from(key.slice(prefix.length), "base64url");
  const opened = authority.open("pass", bytes, (statement) => payloadOf(statement, passSchema));
  if (typeof opened === "string") return undefined;
  return Math.abs(opened.value.expiresAtMs - Date.now()) <= skewMs ? opened.value : undefined;
}
