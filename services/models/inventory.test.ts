import { join } from "node:path";
import { expect, it } from "vitest";
import { newKeys, scratchFolder, toyGguf } from "../../test/support/toy-models.ts";
import { inventory } from "./inventory.ts";
import { signFolder } from "./sign.ts";

it("lists trusted and untrusted bundles, and no unfinished pull", async () => {
  const { privateKey, publicKey } = newKeys();
  const modelsDir = scratchFolder({ "a/m.gguf": toyGguf(), "b/m.gguf": toyGguf(), ".c.partial/m.gguf": toyGguf() });
  const { digest } = await signFolder(join(modelsDir, "a"), privateKey);
  await signFolder(join(modelsDir, "b"), newKeys().privateKey);
  expect(await inventory({ modelsDir, trusted: [publicKey] })).toMatchObject([
    { name: "a", trusted: true, purpose: "chat", digest },
    { name: "b", trusted: false, problem: expect.stringContaining("untrusted key") },
  ]);
  expect(await inventory({ modelsDir: join(modelsDir, "absent"), trusted: [] })).toEqual([]);
});
