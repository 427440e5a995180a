import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, readFile, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Ajv } from "ajv";
import formats from "ajv-formats";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { firstCell, firstPolicy } from "../services/cli/up/defaults.ts";
import { portableNode } from "../tools/bundle/node-binary.ts";
import { findProgram } from "../tools/servers.js";
import { checkout, eventually } from "./support/cell.ts";
import { docxOf, pdfOf } from "./support/documents.ts";
import { modelThreads, testModel } from "./support/models.ts";
import { withoutNetwork } from "./support/no-network.ts";

const root = await realpath(await mkdtemp(join(tmpdir(), "cloister-")));
const prefix = join(root, "anna's programs");
const cloister = join(prefix, "bin/cloister");
/** A target that has no Node.js, npm or compiler. */
const env = { PATH: join(root, "path"), HOME: join(root, "home") };
const basics =
  "sh nsenter tar gzip sha256sum cat chmod cp cut dirname find grep ln mkdir mktemp mv readlink rm sed curl";
let unpacked: string;

async function succeed(
  [program, ...args]: string[],
  options: { env: NodeJS.ProcessEnv; cwd: string } = { env, cwd: root },
) {
  return (await promisify(execFile)(program!, args, { ...options, maxBuffer: 2 ** 26 })).stdout;
}

beforeAll(async () => {
  await Promise.all([mkdir(env.PATH), mkdir(env.HOME)]);
  for (const name of basics.split(" ")) await symlink(findProgram(name)!, join(env.PATH, name));
  if (!portableNode()) await symlink(process.execPath, join(env.PATH, "node"));
  const { bundle, publicKeyPem } = await testModel("tiny");
  await writeFile(join(root, "signer.pub"), publicKeyPem);
  const flags = ["--model", bundle.folder, "--model-key", join(root, "signer.pub"), "--out", root, "--level", "0"];
  const command = [process.execPath, "--import", "tsx", "tools/bundle/main.ts", "--allow-unoptimized", ...flags];
  const archive = (await succeed(command, { env: process.env, cwd: checkout })).trim();
  await succeed(["tar", "-xzf", archive]);
  await rm(archive);
  unpacked = archive.replace(".tar.gz", "");
});

afterAll(() => rm(root, { recursive: true }));

it("lists what it holds in a valid SBOM, and holds no GPU's engine", async () => {
  const json = async (...path: string[]) => JSON.parse(await readFile(join(...path), "utf8"));
  const schema = (name: string) =>
    json(checkout, "node_modules/@cyclonedx/cyclonedx-library/res/schema", `${name}.SNAPSHOT.schema.json`);
  const sbom = await json(unpacked, "sbom.cdx.json");
  const ajv = formats.default(new Ajv({ strict: false, formats: { "iri-reference": true, "idn-email": true } }));
  for (const name of ["spdx", "jsf-0.82"])
    ajv.addSchema(await schema(name), `http://cyclonedx.org/schema/${name}.SNAPSHOT.schema.json`);
  expect(ajv.validate(await schema(`bom-${sbom.specVersion}`), sbom) || ajv.errorsText()).toBe(true);

  const names = sbom.components.map(({ name }: { name: string }) => name);
  const copied = (await readFile(join(unpacked, "SHA256SUMS"), "utf8")).match(
    /(?<=node_modules\/)(@[^/]+\/)?[^/\n]+(?=\/package\.json$)/gm,
  )!;
  expect(names).toEqual(
    expect.arrayContaining([...new Set(copied), "fastify", "react", "sqlite", "llama.cpp", "tiny"]),
  );
  for (const name of ["vitest", "typescript", "@anthropic-ai/sdk"]) expect(names).not.toContain(name);
  expect(await readdir(join(unpacked, "node_modules/@node-llama-cpp"))).toEqual([`linux-${process.arch}`]);
});

it("installs, answers and loads every optional part where there is no route out", async () => {
  const { inside } = await withoutNetwork();
  const said = await succeed([...inside, join(unpacked, "install.sh"), prefix]);
  const home = join(env.HOME, ".cloister");
  const up = said.trim().split("\n").at(-1);
  // As a first `up` would leave them, with the admin API on as well.
  await mkdir(home);
  const settings = { admin: { listen: "127.0.0.1:8081" }, inference: { threads: modelThreads, memoryBudgetMb: 600 } };
  await writeFile(join(home, "cell.yaml"), firstCell + stringify(settings));
  await writeFile(join(home, "policy.yaml"), firstPolicy);
  const telemetry = { OTEL_METRICS_EXPORTER: "prometheus", OTEL_EXPORTER_PROMETHEUS_HOST: "127.0.0.1" };
  const cell = spawn(inside[0]!, [...inside.slice(1), "sh", "-c", `exec ${up}`], {
    env: { ...env, ...telemetry },
    cwd: root,
  });
  onTestFinished(() => void cell.kill("SIGKILL"));
  let printed = "";
  for (const stream of [cell.stdout, cell.stderr]) stream.on("data", (text) => (printed += text));
  const [, key] = await eventually(() =>
    cell.exitCode === null ? printed.match(/API key +(\S+)\n/) : Promise.reject(new Error(printed)),
  );
  const curl = (path: string, ...args: string[]) =>
    succeed([
      ...inside,
      "curl",
      "-sS",
      "--fail-with-body",
      "-H",
      `Authorization: Bearer ${key}`,
      ...args,
      `http://127.0.0.1:${path}`,
    ]);

  const question = {
    model: "auto",
    temperature: 0,
    max_tokens: 12,
    messages: [{ role: "user", content: "What is the capital of France?" }],
  };
  expect(
    await curl("8080/v1/chat/completions", "-H", "Content-Type: application/json", "-d", JSON.stringify(question)),
  ).toContain("Paris");

  const files = { "a.pdf": await pdfOf(["Herons nest by the lake."]), "b.docx": await docxOf(["Herons eat frogs."]) };
  for (const [name, bytes] of Object.entries(files)) {
    await writeFile(join(root, name), bytes);
    await curl(`8080/v1/documents/${name}`, "-T", name);
  }
  expect(JSON.parse(await curl("8080/v1/search?q=herons")).results).toHaveLength(2);
  const [script] = (await curl("8080/")).match(/\/assets\/[^"]+\.js/)!;
  expect(await curl(`8080${script}`)).toContain("import");
  expect(await curl("9464/metrics")).toContain("cloister");
  expect(await succeed([...inside, cloister, "admin", "cells", "--json"])).toContain("local");
  // The fabric's code loads libsodium as it is imported.
  const installed = join(await realpath(cloister), "../..");
  const fabric = (await succeed(["grep", "-rl", "sodium-native", join(installed, "dist/chunks")])).split("\n")[0]!;
  const node = portableNode() ? join(installed, "node/node") : "node";
  const loaded = "import(process.argv[1]).then(() => console.log(Object.keys(require.cache)))";
  expect(await succeed([node, "-e", loaded, fabric])).toMatch(/sodium-native\.node/);

  cell.kill("SIGTERM");
  expect(await once(cell, "exit")).toEqual([0, null]);
});
