import { spawnSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { checkout } from "./support/cell.ts";

it.each([
  ["services/gateway", 'import { request } from "undici";\n\nexport const call = request;\n'],
  ["services/store", 'import { request } from "node:http";\n\nexport const call = request;\n'],
  ["services/cli", "export const call = fetch;\n"],
  ["services/gateway", 'import { openEgress } from "../egress/egress.ts";\n\nexport const call = openEgress;\n'],
  ["cells/turn", 'import { openEgress } from "../../services/egress/egress.ts";\n\nexport const call = openEgress;\n'],
])("the linter lets %s reach no provider (%#)", (folder, code) => {
  const file = join(checkout, folder, "second-door.ts");
  writeFileSync(file, code);
  const { status, stderr } = spawnSync(join(checkout, "node_modules/.bin/biome"), ["lint", file], {
    cwd: checkout,
    encoding: "utf8",
  });
  rmSync(file);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/noRestricted(Imports|Globals)/)]);
});
