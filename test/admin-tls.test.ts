import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it, onTestFinished } from "vitest";
import { loadListener } from "../services/admin/listener.ts";
import { AdminClient } from "../services/cli/admin/client.ts";
import { endpointOf } from "../services/cli/admin/endpoint.ts";
import { addressOf, clientOf, refusalOf, roleKey } from "./support/admin.ts";
import { cloister, writeCell } from "./support/cell.ts";

const folder = mkdtempSync(join(tmpdir(), "cloister-"));
afterAll(() => rmSync(folder, { recursive: true }));

function certify(name: string, by?: { cert: string; key: string }, host = "IP:127.0.0.1") {
  const pair = { cert: join(folder, `${name}.pem`), key: join(folder, `${name}.key`) };
  const fixed = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name} -addext subjectAltName=${host}`;
  const issuer = by ? ["-CA", by.cert, "-CAkey", by.key] : [];
  execFileSync("openssl", [...fixed.split(" "), ...issuer, "-keyout", pair.key, "-out", pair.cert], { stdio: "pipe" });
  return pair;
}

const authority = certify("authority");
const [server, client, stranger] = [certify("server", authority), certify("client", authority), certify("stranger")];
const ca = authority.cert;

async function serving(tls: object) {
  const cell = await writeCell({ cell: { admin: { listen: "127.0.0.1:0", tls } } });
  onTestFinished(() => cell.stop());
  const [key] = await Promise.all([roleKey(cell, "auditor"), cell.start()]);
  const list = async (files: object) => (await clientOf(cell, key, files)).call("listCells", {});
  return { cell, key, list };
}

it("serves TLS, and nothing in the clear", async () => {
  const { cell, key, list } = await serving(server);
  await expect(list({})).rejects.toThrow("Cannot reach");
  await expect(list({ ca: stranger.cert })).rejects.toThrow(/certificate/);
  const url = `https://${await addressOf(cell)}`;
  expect(await cloister(["admin", "cells", "--url", url, "--ca", ca], { env: { CLOISTER_KEY: key } })).toEqual({
    status: 0,
    stdout: expect.stringContaining("eu-1"),
    stderr: "",
  });
});

it("asks for a client certificate as well as a key, and is believed only under its own name or with --config", async () => {
  const { cell, key, list } = await serving({ ...certify("named", authority, "DNS:localhost"), clientCa: ca });
  const url = (await addressOf(cell)).replace("127.0.0.1", "localhost");
  const byName = async (files: object, as = key) =>
    new AdminClient(await endpointOf(url, { ca, ...files }), as).call("listCells", {});
  expect((await byName(client)).cells).toHaveLength(1);
  await expect(byName({})).rejects.toThrow("Cannot reach");
  await expect(byName(stranger)).rejects.toThrow("Cannot reach");
  expect(await refusalOf(byName(client, ""))).toBe("unauthenticated");
  await expect(list({ ca, ...client })).rejects.toThrow("is not for 127.0.0.1");
  const result = await cell.run(["admin", "cells", "--cert", client.cert, "--key", client.key]);
  expect(result).toMatchObject({ status: 0, stderr: "" });
});

it("refuses an address beyond loopback without TLS, and files that are not what they should be", async () => {
  const cell = await writeCell({ cell: { admin: { listen: "0.0.0.0:0" } } });
  onTestFinished(() => cell.stop());
  for (const result of await Promise.all([cell.run(["config", "check"]), cell.run(["serve"])]))
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("needs admin.tls") });
  const listen = "127.0.0.1:0";
  await expect(loadListener({ listen, tls: { ...server, key: client.key } })).rejects.toThrow("and its key");
  await expect(loadListener({ listen, tls: { ...server, clientCa: client.key } })).rejects.toThrow(
    "not a PEM certificate",
  );
});
