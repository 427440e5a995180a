import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, it, onTestFinished } from "vitest";
import { verify } from "../cells/proof/library.ts";
import { findProgram } from "../tools/servers.js";
import { checkout } from "./support/cell.ts";

const vectorOf = (name: string) => readFile(new URL(`vectors/${name}.json`, import.meta.url), "utf8");

it.each(["bundle-v1", "bundle-v2"])("verifies %s as it was once handed out", async (name) => {
  const { bundle, trust } = JSON.parse(await vectorOf(name));
  expect(verify(bundle, trust)).toMatchObject({ verified: true, statement: { predicate: { rules: 1 } } });
});

it("verifies in a browser, through the package's export", async () => {
  const folder = await mkdtemp(join(tmpdir(), "cloister-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  const contents = `import { verify } from "cloister/verify";
    const { bundle, trust } = ${await vectorOf("bundle-v2")};
    document.body.textContent = [verify(bundle, trust).verified, verify({ ...bundle, index: 0 }, trust).reason].join(" ");`;
  await build({
    stdin: { contents, resolveDir: checkout },
    bundle: true,
    platform: "browser",
    outfile: join(folder, "page.js"),
  });
  await writeFile(join(folder, "page.html"), '<meta charset="utf-8"><body><script src="page.js"></script>');
  const flags = [
    "--headless",
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    `--user-data-dir=${folder}`,
  ];
  const { stdout } = await promisify(execFile)(findProgram("chromium")!, [
    ...flags,
    "--dump-dom",
    `file://${folder}/page.html`,
  ]);
  expect(stdout).toContain("true The statement is not in the signed log");
});
