import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { UsageError } from "../services/config/usage-error.ts";
import { sha256 } from "../services/models/digest.ts";
import { type PullRequest, pullModel } from "../services/models/pull.ts";
import { signFolder } from "../services/models/sign.ts";
import { type FakeHub, startFakeHub } from "./support/fake-hub.ts";
import { newKeys, scratchFolder, toyGguf, toyLlama, toyShard } from "./support/toy-models.ts";

const signingKey = newKeys().privateKey;
const weights = toyGguf({}, 50_000);
const split = { "m-Q8_0-00001-of-00002.gguf": toyShard(0, 2), "m-Q8_0-00002-of-00002.gguf": toyShard(1, 2) };
let hub: FakeHub;
let modelsDir: string;

beforeEach(async () => {
  const inFolder = Object.fromEntries(Object.entries(split).map(([name, bytes]) => [`Q8_0/${name}`, bytes]));
  hub = await startFakeHub({ "acme/gguf": { "README.md": Buffer.from("Hi"), ...inFolder, "m-Q4_K_M.gguf": weights } });
  modelsDir = scratchFolder();
});
afterEach(() => hub.close());

function pull(ref = "hf:acme/gguf", { env, ...rest }: Partial<PullRequest> = {}) {
  return pullModel({ ref, name: "m", modelsDir, signingKey, env: { HF_ENDPOINT: `${hub.url}/`, ...env }, ...rest });
}

const storageRequests = () => hub.requests.filter((request) => request.host === "storage");

/** Stops a pull once the hub has sent the first 1000 bytes, and returns the partial file. */
async function interruptedPull() {
  hub.onStorage = (response, bytes) => response.write(bytes.subarray(0, 1000));
  const stop = new AbortController();
  const onProgress: PullRequest["onProgress"] = ({ doneBytes }) => doneBytes === 1000 && stop.abort();
  await expect(pull("hf:acme/gguf", { signal: stop.signal, onProgress })).rejects.toThrow(/interrupted/);
  hub.onStorage = undefined;
  const downloads = join(modelsDir, ".m.partial/downloads");
  return join(downloads, readdirSync(downloads)[0]!);
}

describe("pulling from a hub", () => {
  it("takes one GGUF from one revision, and records both", async () => {
    const bundle = await pull();
    await bundle.verifyFiles();
    expect(bundle.source).toEqual({
      ref: "hf:acme/gguf",
      revision: hub.revision,
      files: [{ path: "m-Q4_K_M.gguf", sizeBytes: weights.length, sha256: sha256(weights) }],
    });
    expect(hub.requests.filter(({ path }) => path.includes("/main"))).toHaveLength(1);
    expect(readdirSync(modelsDir)).toEqual(["m"]);
  });

  it("takes every part of a split model", async () => {
    const bundle = await pull(`hf:acme/gguf@${hub.revision}:q8_0`);
    expect(bundle.weightsPath).toBe(join(modelsDir, "m/m-Q8_0-00001-of-00002.gguf"));
    expect(readdirSync(bundle.folder).sort()).toEqual(["cloister.json", ...Object.keys(split), "model.sig"]);
  });

  it("converts safetensors to the same bundle each time, and keeps none of them", async () => {
    hub.repos["acme/raw"] = toyLlama();
    const bundle = await pull("hf:acme/raw");
    expect(readdirSync(modelsDir, { recursive: true })).toHaveLength(4);
    expect(bundle.source?.files.map((file) => file.path)).toEqual(Object.keys(toyLlama()));
    expect((await pull("hf:acme/raw", { name: "other", signingKey: newKeys().privateKey })).digest).toBe(bundle.digest);
  });

  it("refuses what it cannot convert before downloading the weights", async () => {
    hub.repos["acme/raw"] = toyLlama({ rope_scaling: { factor: 8 } });
    await expect(pull("hf:acme/raw")).rejects.toThrow(/rope_scaling/);
    expect(storageRequests()).toEqual([]);
  });

  it("shows the token to the hub, and not to the host that it redirects to", async () => {
    hub.token = "secret";
    await expect(pull()).rejects.toThrow(/401.*needs HF_TOKEN/);
    await expect(pull("hf:acme/gguf", { env: { HF_TOKEN: "wrong" } })).rejects.toThrow(/401.*HF_TOKEN is valid/);
    await pull("hf:acme/gguf", { env: { HF_TOKEN: "secret\n" } });
    expect(storageRequests()).toEqual([{ host: "storage", path: "/acme/gguf/m-Q4_K_M.gguf" }]);
  });

  it("goes through a proxy, unless NO_PROXY names the hub", async () => {
    let tunnels = 0;
    const proxy = createServer().listen(0, "127.0.0.1");
    proxy.on("connect", (request, socket) => {
      tunnels++;
      const upstream = connect(Number(request.url!.split(":")[1]), "127.0.0.1");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket
        .on("error", () => upstream.destroy())
        .pipe(upstream.on("error", () => socket.destroy()))
        .pipe(socket);
    });
    await once(proxy, "listening");
    onTestFinished(() => void proxy.close());
    const HTTP_PROXY = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    await pull("hf:acme/gguf", { env: { HTTP_PROXY, NO_PROXY: "127.0.0.1" } });
    expect(tunnels).toBe(0);
    await pull("hf:acme/gguf", { env: { HTTP_PROXY } });
    expect(tunnels).toBeGreaterThan(0);
  });
});

describe("a download", () => {
  it("resumes where an interrupted pull stopped", async () => {
    await interruptedPull();
    expect(readdirSync(modelsDir)).toEqual([".m.partial"]);
    expect(readFileSync((await pull()).weightsPath).equals(weights)).toBe(true);
    expect(storageRequests().map((request) => request.range)).toEqual([undefined, "bytes=1000-"]);
  });

  it("starts again when the server knows no ranges", async () => {
    await interruptedPull();
    hub.onStorage = (response, bytes) => response.end(bytes);
    expect(readFileSync((await pull()).weightsPath).equals(weights)).toBe(true);
  });

  it("starts again when the part on disk was damaged", async () => {
    writeFileSync(await interruptedPull(), Buffer.alloc(1000));
    expect(readFileSync((await pull()).weightsPath).equals(weights)).toBe(true);
  });

  it("outlasts any number of dropped connections that each bring something", async () => {
    let drop = () => {};
    hub.onStorage = (response, bytes) => {
      const start = Number(/\d+/.exec(storageRequests().at(-1)?.range ?? "0"));
      response.writeHead(start > 0 ? 206 : 200, { "content-length": bytes.length - start });
      response.write(bytes.subarray(start, start + 20_000));
      drop = () => response.destroy();
    };
    const bundle = await pull("hf:acme/gguf", { onProgress: ({ doneBytes }) => doneBytes % 20_000 === 0 && drop() });
    expect(readFileSync(bundle.weightsPath).equals(weights)).toBe(true);
    expect(storageRequests()).toHaveLength(11);
  });

  it("is tried again after a 503", async () => {
    hub.onStorage = (response, _, serve) => (storageRequests().length === 1 ? response.writeHead(503).end() : serve());
    await expect(pull()).resolves.toMatchObject({ name: "m" });
  });
});

describe("a failed pull", () => {
  const faults: [string, () => unknown, RegExp][] = [
    ["a 404", () => delete hub.repos["acme/gguf"], /404.*No such repository/],
    [
      "a 403",
      () => Object.assign(hub, { onStorage: (response) => response.writeHead(403).end() } as Partial<FakeHub>),
      /403/,
    ],
    ["other bytes", () => serveInstead(Buffer.alloc(weights.length)), /does not match the digest/],
    ["too many bytes", () => serveInstead(Buffer.alloc(weights.length + 1)), /longer than the hub lists/],
    [
      "a truncated GGUF",
      () => Object.assign(hub.repos["acme/gguf"]!, { "m-Q4_K_M.gguf": weights.subarray(0, -4) }),
      /truncated/,
    ],
    ["a model larger than the disk", () => Object.assign(hub, { listedSize: 2 ** 52 }), /too full/],
  ];
  function serveInstead(bytes: Buffer) {
    hub.onStorage = (_, __, serve) => serve(bytes);
  }

  it.each(faults)("explains %s and leaves the installed bundle whole", async (_, arrange, message) => {
    const installed = await pull("hf:acme/gguf:Q8_0");
    arrange();
    await expect(pull()).rejects.toThrow(message);
    await installed.verifyFiles();
  });

  it("notices a small file that is not the one listed", async () => {
    const files = toyLlama();
    hub.repos["acme/raw"] = files;
    const onProgress = () => files["tokenizer.json"]!.fill(" ");
    await expect(pull("hf:acme/raw", { onProgress })).rejects.toThrow(/tokenizer\.json does not match the digest/);
  });

  it("names a hub that cannot be reached", async () => {
    const gone = await startFakeHub();
    await gone.close();
    await expect(pull("hf:acme/gguf", { env: { HF_ENDPOINT: gone.url } })).rejects.toThrow(
      /connection to .* ECONNREFUSED/,
    );
  });

  it("puts back a bundle that a crash left between the two renames", async () => {
    const installed = await pull();
    mkdirSync(join(modelsDir, ".m.partial"));
    renameSync(installed.folder, join(modelsDir, ".m.partial/previous"));
    await expect(pull("hf:acme/absent")).rejects.toThrow(/404/);
    await installed.verifyFiles();
  });

  it.each(["", "..", "a/b", ".hidden", "a\\b", "x".repeat(101)])("refuses the name %j", async (name) => {
    await expect(pull("hf:acme/gguf", { name })).rejects.toThrow(UsageError);
  });

  it.each(["", "hf:gguf", "hf:../x", "acme/gguf", "./absent.gguf"])("refuses the reference %j", async (ref) => {
    await expect(pull(ref)).rejects.toThrow(UsageError);
  });
});

describe("pulling from this machine", () => {
  it("copies every part of a split model, given any of them", async () => {
    const folder = scratchFolder({ ...split, "other.gguf": weights });
    const bundle = await pull(join(folder, "m-Q8_0-00002-of-00002.gguf"));
    expect(bundle.source).toMatchObject({ ref: "file:m-Q8_0-00002-of-00002.gguf", files: { length: 2 } });
    expect(readdirSync(folder)).toHaveLength(3);
  });

  it("lets two pulls of one name take turns", async () => {
    const folder = scratchFolder({ "a.gguf": weights });
    const [one, two] = await Promise.all([pull(folder), pull(folder)]);
    expect(one.digest).toBe(two.digest);
    await two.verifyFiles();
  });

  it("forgets the source when changed weights are signed again", async () => {
    const { folder, weightsPath, source } = await pull(scratchFolder({ "a.gguf": weights }));
    expect((await signFolder(folder, signingKey)).source).toEqual(source);
    writeFileSync(weightsPath, toyGguf());
    expect((await signFolder(folder, signingKey)).source).toBeUndefined();
  });
});
