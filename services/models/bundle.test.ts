import { createPublicKey } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { newKeys, scratchFolder, toyGguf } from "../../test/support/toy-models.ts";
import { openBundle } from "./bundle.ts";
import { sha256 } from "./digest.ts";
import { importModel } from "./import.ts";
import { signFolder } from "./sign.ts";
import { checkSignature, createSignature } from "./signature.ts";

const { privateKey, publicKey } = newKeys();

async function signedFolder() {
  const folder = scratchFolder({ "model.gguf": toyGguf(), "docs/LICENSE": Buffer.from("Apache-2.0") });
  return { folder, bundle: await signFolder(folder, privateKey) };
}

function flipByte(path: string, index: number) {
  const bytes = readFileSync(path);
  bytes[index] = bytes[index]! ^ 1;
  writeFileSync(path, bytes);
}

describe("a bundle", () => {
  it("opens when any trusted key signed it", async () => {
    const { folder, bundle } = await signedFolder();
    const opened = await openBundle(folder, [newKeys().publicKey, publicKey]);
    expect(opened).toMatchObject({ purpose: "chat", digest: bundle.digest, weightsPath: join(folder, "model.gguf") });
    await expect(opened.verifyFiles()).resolves.toBeUndefined();
  });

  it("is refused when no trusted key signed it", async () => {
    const { folder } = await signedFolder();
    await expect(openBundle(folder, [newKeys().publicKey])).rejects.toThrow(/model\.sig is signed by an untrusted key/);
  });

  const faults: [string, (at: (name: string) => string) => void, RegExp][] = [
    ["no folder", (at) => rmSync(at("."), { recursive: true }), /is missing/],
    ["no signature", (at) => rmSync(at("model.sig")), /is unsigned/],
    ["no weights", (at) => rmSync(at("model.gguf")), /model\.gguf is missing/],
    ["short weights", (at) => truncateSync(at("model.gguf"), 100), /model\.gguf is truncated/],
    ["long weights", (at) => appendFileSync(at("model.gguf"), "x"), /model\.gguf was altered/],
    ["a changed manifest", (at) => flipByte(at("cloister.json"), 20), /cloister\.json was altered/],
    ["an extra file", (at) => writeFileSync(at("docs/more"), ""), /more is an extra file/],
    ["a link", (at) => symlinkSync(at("model.gguf"), at("alias")), /alias is a link/],
    ["a huge signature", (at) => truncateSync(at("model.sig"), 1e8), /model\.sig has 100000000 bytes/],
  ];
  it.each(faults)("does not open with %s", async (_, damage, message) => {
    const { folder } = await signedFolder();
    damage((name) => join(folder, name));
    await expect(openBundle(folder, [publicKey])).rejects.toThrow(message);
  });

  it.each(["model.gguf", "docs/LICENSE", "cloister.json"])("fails once a byte of %s changes", async (name) => {
    const { folder, bundle } = await signedFolder();
    flipByte(join(folder, name), 5);
    await expect(bundle.verifyFiles()).rejects.toThrow(`${join(folder, name)} was altered`);
  });

  it("fails once a file is added after opening", async () => {
    const { folder, bundle } = await signedFolder();
    writeFileSync(join(folder, "late.gguf"), "");
    await expect(bundle.verifyFiles()).rejects.toThrow(/late\.gguf is an extra file/);
  });

  it("fails whichever byte of its signature changes", async () => {
    const { folder } = await signedFolder();
    const original = readFileSync(join(folder, "model.sig"));
    const unnoticed = [...original.keys()].filter((index) => {
      const changed = Buffer.from(original);
      changed[index] = changed[index]! ^ 1;
      try {
        return checkSignature("model.sig", changed, [publicKey]);
      } catch {
        return false;
      }
    });
    expect(unnoticed).toEqual([]);
  });

  it("cannot name a file outside its folder, even when signed", async () => {
    const signature = createSignature(
      "x",
      { files: new Map([["../model.gguf", sha256("")]]), ignored: [] },
      privateKey,
    );
    const folder = scratchFolder({ "model.sig": Buffer.from(signature) });
    await expect(openBundle(folder, [publicKey])).rejects.toThrow(/expected a path inside the bundle/);
  });

  it("keeps its digest when signed again with another key", async () => {
    const { folder, bundle } = await signedFolder();
    expect((await signFolder(folder, newKeys().privateKey)).digest).toBe(bundle.digest);
    await expect(openBundle(folder, [publicKey])).rejects.toThrow(/untrusted key/);
  });
});

describe("importing", () => {
  const vectors = fileURLToPath(new URL("../../test/vectors/", import.meta.url));
  const reference = join(vectors, "signed-elsewhere");
  const referenceKey = createPublicKey(readFileSync(join(vectors, "signed-elsewhere.pub")));

  it("takes a folder that the reference implementation signed, and keeps that signature", async () => {
    const modelsDir = scratchFolder();
    const bundle = await importModel({ path: reference, name: "theirs", modelsDir, trusted: [referenceKey] });
    expect(bundle).toMatchObject({
      name: "theirs",
      purpose: "embedding",
      weightsPath: join(modelsDir, "theirs/toy.gguf"),
    });
    await bundle.verifyFiles();
    await expect(openBundle(bundle.folder, [publicKey])).rejects.toThrow(/untrusted key/);
  });

  it("leaves the installed bundle alone when the new one was altered", async () => {
    const request = { name: "m", modelsDir: scratchFolder(), trusted: [publicKey, referenceKey] };
    const installed = await importModel({ ...request, path: (await signedFolder()).folder });
    const path = scratchFolder();
    cpSync(reference, path, { recursive: true });
    flipByte(join(path, "toy.gguf"), readFileSync(join(path, "toy.gguf")).length - 1);
    await expect(importModel({ ...request, path })).rejects.toThrow(/toy\.gguf was altered/);
    await installed.verifyFiles();
    expect(readdirSync(request.modelsDir)).toEqual(["m"]);
  });
});
