import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect, createServer as createTcpServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { providerSchema } from "../services/config/provider-schema.ts";
import { UsageError } from "../services/config/usage-error.ts";
import { isPrivate, lookupAmong, type Resolver } from "../services/egress/addresses.ts";
import { connectionsTo } from "../services/egress/connections.ts";
import { ask, closers, egressOf, key } from "./support/fake-vendor/door.ts";
import { startFakeVendor } from "./support/fake-vendor.ts";

const folder = mkdtempSync(join(tmpdir(), "cloister-egress-"));
const [caFile, keyFile] = [join(folder, "ca.pem"), join(folder, "key.pem")];
const selfSigned = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=vendor.test
  -addext subjectAltName=DNS:vendor.test,IP:127.0.0.1`;
execFileSync("openssl", [...selfSigned.split(/\s+/), "-keyout", keyFile, "-out", caFile], { stdio: "pipe" });
afterAll(() => rmSync(folder, { recursive: true }));

const own = { selfHosted: true, region: "eu", clearance: "secret" };
const parsed = (provider: object) => providerSchema.safeParse({ name: "p", kind: "openai", ...provider });
const resolvingTo =
  (...addresses: string[]): Resolver =>
  async () =>
    addresses.map((address) => ({ address, family: 4 }));

async function tlsVendor() {
  const vendor = await startFakeVendor({ key: readFileSync(keyFile, "utf8"), cert: readFileSync(caFile, "utf8") });
  closers.push(vendor.close);
  return { vendor, named: vendor.url.replace("127.0.0.1", "vendor.test") };
}

async function listen(server: Server): Promise<number> {
  server.on("connection", (socket: Socket) => closers.push(() => socket.on("error", () => {}).destroy()));
  closers.push(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** Tunnels to the fake vendor, whatever it is asked for. */
async function proxyTo(url: string) {
  const tunnels: object[] = [];
  const server = createServer().on("connect", (request, socket) => {
    tunnels.push({ to: request.url, authorization: request.headers["proxy-authorization"] });
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const onward = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
    closers.push(() => onward.destroy());
    socket
      .on("error", () => {})
      .pipe(onward)
      .pipe(socket);
  });
  return { tunnels, env: { HTTPS_PROXY: `http://anna:pw@127.0.0.1:${await listen(server)}` } };
}

async function answerFrom(provider: object, env?: Record<string, string>) {
  const { egress } = await egressOf([provider], env);
  return (await ask(egress.model({ provider: "p", id: "m" }))).text;
}

async function statusFrom(provider: { url: string }, env: Record<string, string>, resolve: Resolver) {
  const connections = await connectionsTo(parsed(provider).data!, env, resolve);
  closers.push(() => connections.destroy());
  const origin = new URL(provider.url).origin;
  return (await connections.request({ origin, path: "/", method: "POST", body: "{}" })).statusCode;
}

describe("private authorities and proxies", () => {
  it("trusts a private authority only when told to", async () => {
    const { vendor } = await tlsVendor();
    await expect(answerFrom({ url: vendor.url })).rejects.toThrow("SELF_SIGNED");
    expect(await answerFrom({ url: vendor.url, caFile })).toBe("Hello there");
  });

  it("tunnels to a vendor, and still checks its name", async () => {
    const { vendor, named } = await tlsVendor();
    const { tunnels, env } = await proxyTo(vendor.url);
    expect(await answerFrom({ url: named, caFile }, env)).toBe("Hello there");
    expect(tunnels).toEqual([{ to: new URL(named).host, authorization: `Basic ${btoa("anna:pw")}` }]);
    expect(await answerFrom({ url: named, caFile }, { HTTP_PROXY: env.HTTPS_PROXY })).toBe("Hello there");
    await expect(answerFrom({ url: "https://other.test/v1", caFile }, env)).rejects.toThrow("connection failed");
  });

  it("goes round the proxy for loopback, selfHosted and NO_PROXY", async () => {
    const { vendor, named } = await tlsVendor();
    const { tunnels, env } = await proxyTo(vendor.url);
    const provider = { url: named, caFile };
    await answerFrom({ url: vendor.url, caFile }, env);
    await statusFrom({ ...provider, ...own }, env, resolvingTo("127.0.0.1"));
    await statusFrom(provider, { ...env, NO_PROXY: "example.com,.test" }, resolvingTo("127.0.0.1"));
    expect([vendor.requests.length, tunnels]).toEqual([3, []]);
  });

  it("gives up on a silent server or proxy after connectMs", async () => {
    const silent = `127.0.0.1:${await listen(createTcpServer())}`;
    const timeouts = { connectMs: 1 };
    await Promise.all([
      expect(answerFrom({ url: `https://${silent}`, timeouts })).rejects.toThrow("timed out"),
      expect(answerFrom({ url: "https://vendor.test", timeouts }, { HTTPS_PROXY: silent })).rejects.toThrow(
        "timed out",
      ),
    ]);
  });
});

describe("the address of a selfHosted provider", () => {
  it("is private only in the private ranges", () => {
    const inside = ["10.1.2.3", "172.16.0.1", "192.168.1.1", "127.0.0.1", "100.64.0.1", "fd12::1", "::ffff:10.0.0.1"];
    const outside = ["203.0.113.9", "172.32.0.1", "0.0.0.0", "169.254.169.254", "::ffff:169.254.169.254", "fe80::1"];
    const others = ["100.100.100.200", "fd00:ec2::254", "64:ff9b::a00:1", "2001:db8::1", "name"];
    expect([...inside, ...outside, ...others].filter(isPrivate)).toEqual(inside);
  });

  it("is chosen among the private ones that its name resolves to", async () => {
    const lookUp = (...addresses: string[]) =>
      new Promise((resolve) =>
        lookupAmong(isPrivate, resolvingTo(...addresses))("gpu.test", { all: true }, (error, found) =>
          resolve(error ?? found),
        ),
      );
    expect(await lookUp("203.0.113.9", "10.0.0.1")).toEqual([{ address: "10.0.0.1", family: 4 }]);
    expect(await lookUp("203.0.113.9")).toMatchObject({ code: "ADDRESS_NOT_PRIVATE" });
  });

  it("is checked when connecting", async () => {
    // No socket could connect to this, even without the check.
    const connecting = statusFrom({ url: "http://gpu.test", ...own }, {}, resolvingTo("not an address"));
    await expect(connecting).rejects.toMatchObject({ code: "ADDRESS_NOT_PRIVATE" });
  });
});

describe("configuration", () => {
  const url = "https://vendor.test/v1";

  it.each([
    [{ url: "http://vendor.test/v1" }, ["url"]],
    [{ url: `https://anna:${key}@vendor.test` }, ["url"]],
    [{ url: `${url}?api-key=${key}` }, ["url"]],
    [{ url: "nonsense" }, ["url"]],
    [{ url, apiKeyEnv: key }, ["apiKeyEnv"]],
    [{ url, selfHosted: true }, ["region", "clearance"]],
    [{ url, kind: "presidio" }, ["selfHosted"]],
    [{ url, kind: "anthropic", flavor: "azure" }, ["flavor"]],
    [{ url: "http://localhost", caFile }, ["caFile"]],
  ])("refuses case %# without echoing a key", (provider, keys) => {
    const { error } = parsed(provider);
    expect(error?.issues.flatMap(({ path }) => path)).toEqual(keys);
    expect(error?.message).not.toContain(key);
  });

  it.each<[object, Record<string, string>]>([
    [{ url, apiKeyEnv: "KEY" }, {}],
    [{ url, apiKeyEnv: "KEY" }, { KEY: `${key}\r\nx: y` }],
    [{ url, caFile: join(folder, "missing.pem") }, {}],
    [{ url, caFile: keyFile }, {}],
    [{ url }, { HTTPS_PROXY: `http://anna:${key}@` }],
    [{ url: "http://203.0.113.9", ...own }, {}],
  ])("does not open in case %#", async (provider, env) => {
    const error = await egressOf([provider], env).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).not.toContain(key);
  });

  it("reads no variable but the keys of the providers that it is given", async () => {
    const read: unknown[] = [];
    const env = new Proxy({}, { get: (_, name) => read.push(name) && key });
    await egressOf([{ url: "http://gpu.test", apiKeyEnv: "GPU_KEY", ...own }], env);
    expect(read).toEqual(["GPU_KEY"]);
  });
});
