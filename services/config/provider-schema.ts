import { z } from "zod";
import { anyCase, idSchema, labelSchema, regionSchema } from "../../cells/policy/words.ts";

export const providerSchema = z.strictObject({
  name: idSchema.describe("What a model's `provider` refers to."),
  kind: anyCase(z.enum(["openai", "anthropic", "presidio"])).describe("The API that it speaks."),
  url: z.url({ protocol: /^https?$/ }).describe("Its base address."),
  apiKeyEnv: z.string().optional().describe("The environment variable that holds its key."),
  region: regionSchema.optional().describe("Where it processes content. Without one it satisfies no pin."),
  clearance: labelSchema.optional().describe("The highest label that it may receive. Default: the lowest label."),
  selfHosted: z.boolean().default(false).describe("You run it, so it counts as local."),
});

export type ProviderConfig = z.output<typeof providerSchema>;

export function onLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}
