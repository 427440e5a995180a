import { z } from "zod";
import { anyCase, idSchema, labelSchema, regionSchema } from "../../cells/policy/words.ts";

export const flavorNames = ["openai", "azure", "mistral", "gemini", "vllm", "ollama", "generic"] as const;
export type FlavorName = (typeof flavorNames)[number];

const millisecondsSchema = z.int().min(1).max(3_600_000);

const timeoutsSchema = z.strictObject({
  connectMs: millisecondsSchema.default(10_000).describe("The longest wait for a connection."),
  firstByteMs: millisecondsSchema
    .default(300_000)
    .describe("The longest wait for a response to begin. One that is not streamed begins only when it is complete."),
  idleMs: millisecondsSchema.default(180_000).describe("The longest silence within a response."),
  totalMs: millisecondsSchema.default(3_600_000).describe("The longest that a response may go on arriving."),
});

const circuitSchema = z.strictObject({
  failures: z.int().min(1).max(1_000_000).default(5).describe("How many calls must fail in a row to open it."),
  openMs: millisecondsSchema.default(5000).describe("How long it stays open before one call is let through."),
});

export const providerSchema = z
  .strictObject({
    name: idSchema.describe("What a model's `provider` refers to."),
    kind: anyCase(z.enum(["openai", "anthropic", "presidio"])).describe("The API that it speaks."),
    url: z
      .url({ protocol: /^https?$/ })
      .max(2048)
      .describe("Its base address."),
    flavor: anyCase(z.enum(flavorNames))
      .optional()
      .describe("Whose variant of the `openai` kind it speaks. Default: judged from `url`."),
    apiKeyEnv: z
      .string()
      .regex(/^[A-Z_][A-Z0-9_]{0,127}$/, "must be the name of an environment variable, in capitals, and not the key")
      .optional()
      .describe("The environment variable that holds its key."),
    region: regionSchema.optional().describe("Where it processes content. Without one it satisfies no pin."),
    clearance: labelSchema.optional().describe("The highest label that it may receive. Default: the lowest label."),
    selfHosted: z.boolean().default(false).describe("You run it, so it counts as local."),
    caFile: z
      .string()
      .min(1)
      .optional()
      .describe("A PEM file of the authorities to trust for it and its proxy, in place of the public ones."),
    timeouts: timeoutsSchema.prefault({}).describe("When a call counts as failed."),
    retries: z.int().min(0).max(3).default(1).describe("How often a call is repeated after a brief failure."),
    circuit: circuitSchema.prefault({}).describe("While its circuit is open, calls fail without being sent."),
    maxAnswerBytes: z
      .int()
      .min(1024)
      .max(2 ** 28)
      .default(2 ** 26)
      .describe("The largest response that is read, streamed or whole."),
  })
  .superRefine((provider, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
    if (provider.flavor && provider.kind !== "openai") refuse("flavor", "applies only to the kind openai");
    if (provider.kind === "presidio" && !provider.selfHosted) {
      refuse("selfHosted", "must be true for presidio, which reads text before it is redacted");
    }
    if (!URL.canParse(provider.url)) return;
    const url = new URL(provider.url);
    if (url.username || url.password) refuse("url", "must hold no credentials: name the key with apiKeyEnv");
    if ([...url.searchParams.keys()].some((name) => /(key|token|secret|password)$/i.test(name))) {
      refuse("url", "must hold no credentials in its query: name the key with apiKeyEnv");
    }
    if (provider.caFile && url.protocol !== "https:") refuse("caFile", "applies only to an https url");
    if (onLoopback(provider.url)) return;
    if (!provider.selfHosted && url.protocol !== "https:") refuse("url", "must be https for a vendor");
    for (const key of ["region", "clearance"] as const) {
      if (provider.selfHosted && !provider[key]) refuse(key, "is required for a selfHosted provider off loopback");
    }
  });

export type ProviderConfig = z.output<typeof providerSchema>;

export function onLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/** `failures` counts outages since the last complete answer. */
export type ProviderHealth = { name: string; circuit: "open" | "closed"; failures: number };
