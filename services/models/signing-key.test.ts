import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { expect, it } from "vitest";
import { newKeys, scratchFolder } from "../../test/support/toy-models.ts";
import { readSigningKey } from "./signing-key.ts";

const { privateKey, publicKey } = newKeys();
const pkcs8 = { type: "pkcs8", format: "pem" } as const;
const read = (pem: string | Buffer) => readSigningKey(join(scratchFolder({ key: Buffer.from(pem) }), "key"));

it.each([
  ["PKCS #8", privateKey.export(pkcs8)],
  ["SEC 1", privateKey.export({ type: "sec1", format: "pem" })],
  ["a key saved on Windows", `\ufeff${String(privateKey.export(pkcs8)).replaceAll("\n", "\r\n")}`],
])("reads %s", async (_, pem) => {
  expect((await read(pem)).equals(privateKey)).toBe(true);
});

it.each([
  ["a public key", publicKey.export({ type: "spki", format: "pem" }), /not an unencrypted private key/],
  ["an encrypted key", privateKey.export({ ...pkcs8, cipher: "aes-256-cbc", passphrase: "x" }), /not an unencrypted/],
  ["another curve", generateKeyPairSync("ed25519").privateKey.export(pkcs8), /not a P-256 key/],
])("refuses %s", async (_, pem, message) => {
  await expect(read(pem)).rejects.toThrow(message);
});
