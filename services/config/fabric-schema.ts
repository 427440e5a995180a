import { z } from "zod";

const path = z.string().min(1).max(4096);

export const envName = z.string().regex(/^[A-Za-z_]\w{0,127}$/, "must be the name of an environment variable");

const unitMs = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A bare number is seconds. */
export function durationMs(written: string | number): number {
  const [, amount, unit = "s"] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)?$/.exec(String(written).trim().toLowerCase()) ?? [];
  return Number(amount) * unitMs[unit as keyof typeof unitMs];
}

const duration = "must be from 2s to 30d, such as 90s or 5m";

const server = z
  .string()
  .refine(
    (url) => /^(nats|tls):\/\/[^/]+\/?$/.test(url) && URL.canParse(url),
    "must be nats://HOST:PORT or tls://HOST:PORT",
  )
  .refine((url) => !url.includes("@"), "must hold no password: name it with userEnv and passwordEnv");

export const fabricSchema = z
  .strictObject({
    nats: z.array(server).min(1).max(32).describe("Servers of one cluster, or this site's leaf node."),
    credsFile: path.optional().describe("A NATS .creds file."),
    userEnv: envName.optional().describe("The variable that holds a NATS user's name."),
    passwordEnv: envName.optional().describe("The variable that holds its password."),
    tokenEnv: envName.optional().describe("The variable that holds a NATS token."),
    tls: z
      .strictObject({
        ca: path.optional().describe("The PEM authority of the servers. Default: the system's."),
        cert: path.optional().describe("A PEM client certificate."),
        key: path.optional().describe("Its PEM private key."),
      })
      .refine(({ cert, key }) => !cert === !key, "needs both cert and key, or neither")
      .optional()
      .describe("Insists on TLS to NATS, as a tls:// address does."),
    domain: z
      .string()
      .regex(/^[\w-]{1,64}$/, "must be a JetStream domain's name")
      .optional()
      .describe("The JetStream domain of the hub, for a cell behind a leaf node."),
    copies: z
      .int()
      .min(1)
      .max(5)
      .optional()
      .describe("Servers that keep the bucket, if this cell creates it. Default: 3 in a cluster of as many, or 1."),
    maxStale: z
      .union([z.string(), z.number()], duration)
      .refine((written) => durationMs(written) >= 2000 && durationMs(written) <= 30 * unitMs.d, duration)
      .default("5m")
      .describe("How long a cell that is cut off goes on serving. A bare number is seconds."),
  })
  .refine(({ userEnv, passwordEnv }) => !userEnv === !passwordEnv, "needs both userEnv and passwordEnv, or neither")
  .refine(
    ({ credsFile, userEnv, tokenEnv }) => [credsFile, userEnv, tokenEnv].filter(Boolean).length <= 1,
    "takes only one of credsFile, userEnv and tokenEnv",
  );

export type FabricConfig = z.output<typeof fabricSchema>;
