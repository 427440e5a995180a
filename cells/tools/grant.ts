import { z } from "zod";
import { anyCase, labelSchema, userSchema } from "../policy/words.ts";

export const effects = ["read", "write", "send", "destroy"] as const;
export type Effect = (typeof effects)[number];

const voucher = anyCase(z.enum(["member", "typed", "any"]));

export const grantSchema = z.strictObject({
  name: z
    .string()
    .regex(/^(?:[\w./-]{1,200}\*?|\*)$/, "must be a tool's name, such as mail.send, and may end in *")
    .describe("SERVER.TOOL. It may end in `*`; the longest name that matches holds."),
  effect: anyCase(z.enum(effects))
    .optional()
    .describe("`read`, `write`, `send` or `destroy`. Without one, only a built-in tool runs."),
  clearance: labelSchema
    .optional()
    .describe("The highest label of a turn that may call it. Default: the workspace's; for a built-in tool, any."),
  returns: labelSchema.optional().describe("The label of its results. Default: its `clearance`."),
  ask: anyCase(z.enum(["tainted", "always"]))
    .default("tainted")
    .describe("When a consequence waits for a person."),
  approvers: z
    .array(userSchema)
    .min(1)
    .max(100)
    .optional()
    .describe("Users or groups who decide in the asker's place. Nobody approves their own call."),
  vouch: z
    .record(z.string().max(128), z.union([voucher, z.array(voucher).min(1).max(3)]))
    .optional()
    .describe("For each argument, what needs no person: a `member`'s name, what the asker `typed`, or `any` value."),
  personalData: z
    .boolean()
    .default(false)
    .describe("Sends personal data as it is to a server that is not `selfHosted`."),
});

export type Grant = z.output<typeof grantSchema>;

export function matches(pattern: string, name: string): boolean {
  return pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : pattern === name;
}

/** An exact name, and otherwise the longest pattern, so that order in the policy means nothing. */
export function grantFor<Named extends { name: string }>(grants: readonly Named[], name: string): Named | undefined {
  let best: Named | undefined;
  for (const grant of grants) {
    if (grant.name === name) return grant;
    if (matches(grant.name, name) && grant.name.length > (best?.name.length ?? 0)) best = grant;
  }
  return best;
}

/** Whether any tool of this server could be granted. */
export function reaches({ name }: Pick<Grant, "name">, server: string): boolean {
  return name.startsWith(`${server}.`) || matches(name, `${server}.`);
}

/** The servers of the built-in tools. No tool server may take one of these names. */
export const builtInServers = ["documents", "cloister", "drafts", "notes", "user", "tools", "cloister", "device"];
