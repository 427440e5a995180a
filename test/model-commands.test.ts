import { appendFile, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { cloister, writeCell } from "./support/cell.ts";
import { newKeys, scratchFolder, toyGguf } from "./support/toy-models.ts";

const cell = await writeCell();
afterAll(() => cell.stop());

it("imports a bundle only once its publisher is trusted, and only unaltered", async () => {
  const { privateKey, publicKey } = newKeys();
  const folder = scratchFolder({ "model.gguf": toyGguf() });
  const importing = (name: string) => cell.run(["model", "import", folder, "--name", name]);
  await writeFile(join(cell.folder, "publisher.pem"), privateKey.export({ type: "pkcs8", format: "pem" }));
  await writeFile(join(cell.folder, "publisher.pub"), publicKey.export({ type: "spki", format: "pem" }));

  expect((await importing("toy")).status).toBe(1);
  expect((await cloister(["model", "sign", folder, "--key", join(cell.folder, "publisher.pem")])).status).toBe(0);
  expect(await importing("toy")).toMatchObject({ status: 1, stderr: expect.stringContaining("trust") });
  await writeFile(
    cell.config,
    (await readFile(cell.config, "utf8")).replace("modelKeys: []", "modelKeys: [publisher.pub]"),
  );
  expect((await importing("toy")).status).toBe(0);
  await appendFile(join(folder, "model.gguf"), "x");
  expect((await importing("altered")).status).toBe(1);
  expect(JSON.parse((await cell.run(["model", "list", "--json"])).stdout)).toMatchObject([
    { name: "toy", trusted: true },
  ]);
});

it("asks before a pull replaces a bundle", async () => {
  const pull = ["model", "pull", join(scratchFolder({ "a.gguf": toyGguf() }), "a.gguf"), "--name", "mine"];
  expect((await cell.run(pull)).status).toBe(0);
  expect(await cell.run(pull)).toMatchObject({ status: 2, stderr: expect.stringContaining("--yes") });
  expect((await cell.run([...pull, "--yes"])).status).toBe(0);
});
