import { X509Certificate } from "node:crypto";
import { lookup } from "node:dns/promises";
import { readFile, stat } from "node:fs/promises";
import { isIP } from "node:net";
import { type Dispatcher, EnvHttpProxyAgent, Pool } from "undici";
import { onLoopback } from "../config/provider-schema.ts";
import { UsageError } from "../config/usage-error.ts";
import { isLoopback, isPrivate, lookupAmong, type Resolver } from "./addresses.ts";

export type Env = Record<string, string | undefined>;

/** A provider or a tool server. */
export type Destination = {
  /** Begins the messages about it. */
  noun?: "Provider" | "Tool server";
  name: string;
  url: string;
  selfHosted: boolean;
  apiKeyEnv?: string | undefined;
  caFile?: string | undefined;
  timeouts: { connectMs: number };
};

const maxCaBytes = 2 ** 21;

/** Connects to nothing until it is used. No redirect interceptor is installed, so none is ever followed. */
export async function connectionsTo(config: Destination, env: Env, resolve: Resolver = lookup): Promise<Dispatcher> {
  const { origin, hostname } = new URL(config.url);
  const tls = { timeout: config.timeouts.connectMs, ...(config.caFile && { ca: await readCa(config, config.caFile) }) };
  if (onLoopback(config.url))
    return new Pool(origin, { connect: { ...tls, lookup: lookupAmong(isLoopback, resolve) } });
  if (config.selfHosted) {
    // A literal address is never looked up.
    const literal = hostname.replace(/^\[|\]$/g, "");
    if (isIP(literal) && !isPrivate(literal)) {
      throw new UsageError(`${titleOf(config)} is selfHosted, so its url must have a private address.`);
    }
    return new Pool(origin, { connect: { ...tls, lookup: lookupAmong(isPrivate, resolve) } });
  }

  const connect = { ...tls, lookup: lookupAmong(() => true, resolve) };
  const proxy = env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY;
  if (!proxy) return new Pool(origin, { connect });
  try {
    // An option that is left out would be read from the process's environment.
    return new EnvHttpProxyAgent({
      httpProxy: "",
      httpsProxy: proxy.includes("://") ? proxy : `http://${proxy}`,
      noProxy: env.no_proxy || env.NO_PROXY || "",
      connect,
      proxyTls: tls,
      clientFactory: (url, options) => new Pool(url, { ...options, headersTimeout: config.timeouts.connectMs }),
    });
  } catch {
    // The library's error quotes the address, which may hold a password.
    throw new UsageError("HTTPS_PROXY or HTTP_PROXY is not the address of a proxy.");
  }
}

export function keyOf(config: Destination, env: Env): string | undefined {
  const [title, { apiKeyEnv }] = [titleOf(config), config];
  if (apiKeyEnv === undefined) return undefined;
  const key = env[apiKeyEnv]?.trim();
  if (!key) throw new UsageError(`${title} needs its key in the environment variable ${apiKeyEnv}.`);
  if (!/^[\x21-\x7e]{1,8192}$/.test(key)) {
    throw new UsageError(`${title}: ${apiKeyEnv} must hold up to 8,192 printable ASCII characters, no spaces.`);
  }
  return key;
}

function titleOf({ noun = "Provider", name }: Destination): string {
  return `${noun} ${name}`;
}

async function readCa(config: Destination, path: string): Promise<string> {
  try {
    const file = await stat(path);
    const pem = file.isFile() && file.size <= maxCaBytes ? await readFile(path, "utf8") : "";
    // TLS would accept any text, and then trust nobody.
    new X509Certificate(pem);
    return pem;
  } catch {
    throw new UsageError(`${titleOf(config)}: caFile ${path} is not a readable PEM file of certificates, up to 2 MB.`);
  }
}
