import { z } from "zod";
import { anyCase, labelSchema, regionSchema } from "../../cells/policy/words.ts";
import { builtInServers } from "../../cells/tools/grant.ts";
import { envName } from "./fabric-schema.ts";
import { onLoopback } from "./provider-schema.ts";

const text = z
  .string()
  .max(4096)
  .regex(/^[^\0]*$/, "must hold no NUL character");
const path = text.min(1);
const milliseconds = z.int().min(1).max(3_600_000);

const entry = z.strictObject({
  name: z
    .string()
    .regex(/^[A-Za-z0-9][\w-]{0,63}$/, "must be up to 64 letters, digits, dashes and underscores, with no dot")
    .refine((name) => !builtInServers.includes(name.toLowerCase()), "is reserved for built-in tools")
    .describe("Its tools are called NAME.TOOL."),
  command: path.optional().describe("A program that speaks MCP on its standard input and output. No shell is used."),
  args: z.array(text).max(256).optional().describe("The program's arguments."),
  cwd: path.optional().describe("The folder in which it runs. Default: that of this file."),
  env: z.record(envName, text).optional().describe("Variables to set for it. For a secret, use `passEnv`."),
  passEnv: z.array(envName).max(64).optional().describe("Variables of the cell's environment to pass on to it."),
  url: z
    .url({ protocol: /^https?$/ })
    .max(2048)
    .optional()
    .describe("In place of `command`: a streamable HTTP endpoint."),
  apiKeyEnv: z
    .string()
    .regex(/^[A-Z_][A-Z0-9_]{0,127}$/, "must be the name of an environment variable, in capitals, and not the key")
    .optional()
    .describe("The environment variable that holds its bearer token."),
  caFile: path.optional().describe("A PEM file of the authorities to trust for it, in place of the public ones."),
  selfHosted: z.boolean().default(false).describe("You run it, and what it receives stays with you."),
  identity: anyCase(z.enum(["asker", "shared"]))
    .default("shared")
    .describe("With `asker`, each call carries a signed principal. With `shared`, it is not told who asks."),
  region: regionSchema.optional().describe("Where it processes content. Without one it satisfies no pin."),
  clearance: labelSchema.optional().describe("The highest label that it may receive. Default: the lowest label."),
  connectMs: milliseconds.default(15_000).describe("The longest wait for it to start, and for its list of tools."),
  timeoutMs: milliseconds.default(60_000).describe("The longest wait for a call's answer."),
  maxResultChars: z.int().min(256).max(1_000_000).default(65_536).describe("A longer result is cut."),
});

export type ToolServerConfig = z.output<typeof entry>;

/** Keys that would do nothing on the other kind of server. */
const onlyFor = { command: ["args", "cwd", "env", "passEnv"], url: ["apiKeyEnv", "caFile"] } as const;

export const toolServerSchema = entry.superRefine((server, context) => {
  const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  if ((server.command === undefined) === (server.url === undefined))
    return context.addIssue({ code: "custom", message: "needs either a command or a url" });
  const other = server.url === undefined ? "url" : "command";
  for (const key of onlyFor[other]) {
    if (server[key] !== undefined) refuse(key, `is only for a tool server that has a ${other}`);
  }
  if (server.url === undefined || !URL.canParse(server.url)) return;
  const url = new URL(server.url);
  const inQuery = [...url.searchParams.keys()].some((name) => /(key|token|secret|password)$/i.test(name));
  if (url.username || url.password || inQuery) refuse("url", "must hold no credentials: name the key with apiKeyEnv");
  if (server.caFile && url.protocol !== "https:") refuse("caFile", "applies only to an https url");
  if (onLoopback(server.url)) return;
  if (!server.selfHosted && url.protocol !== "https:") refuse("url", "must be https unless it is selfHosted");
  for (const key of ["region", "clearance"] as const) {
    if (server.selfHosted && !server[key]) refuse(key, "is required for a selfHosted tool server off loopback");
  }
});
