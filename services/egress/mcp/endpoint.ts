import type { Dispatcher } from "undici";
import type { ToolServerConfig } from "../../config/tool-server-schema.ts";
import { UsageError } from "../../config/usage-error.ts";
import type { Env } from "../connections.ts";

export type Endpoint =
  | { command: string; args: string[]; cwd: string; env: Record<string, string> }
  | { url: string; dispatcher: Dispatcher; key: string | undefined };

/** Reads this server's secrets and no others. It starts nothing and connects to nothing. */
export async function endpointOf(config: ToolServerConfig, env: Env): Promise<Endpoint> {
  const { name, url, command = "", args = [], cwd = ".", passEnv = [], connectMs } = config;
  if (url !== undefined) {
    const { connectionsTo, keyOf } = await import("../connections.ts");
    const destination = { ...config, noun: "Tool server" as const, url, timeouts: { connectMs } };
    return { url, key: keyOf(destination, env), dispatcher: await connectionsTo(destination, env) };
  }
  const passed = passEnv.map((variable) => {
    if (env[variable] === undefined)
      throw new UsageError(`Tool server ${name} needs the environment variable ${variable}.`);
    return [variable, env[variable]];
  });
  return { command, args, cwd, env: { ...config.env, ...Object.fromEntries(passed) } };
}
