import { spawnSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { checkout } from "./support/cell.ts";

const doors = [
  ["services/gateway", 'import { request } from "undici";\n\nexport const call = request;\n'],
  ["services/store", 'import { request } from "node:http";\n\nexport const call = request;\n'],
  ["services/cli", "export const call = fetch;\n"],
  ["services/gateway", 'import { openEgress } from "../egress/egress.ts";\n\nexport const call = openEgress;\n'],
  ["cells/turn", 'import { openEgress } from "../../services/egress/egress.ts";\n\nexport const call = openEgress;\n'],
].map(([folder, code], at) => ({ file: `${folder}/second-door-${at}.ts`, code: code! }));

it("the linter lets no other folder reach a provider", () => {
  for (const { file, code } of doors) writeFileSync(join(checkout, file), code);
  const args = ["lint", "--reporter=github", ...doors.map(({ file }) => file)];
  const { status, stdout } = spawnSync(join(checkout, "node_modules/.bin/biome"), args, {
    cwd: checkout,
    encoding: "utf8",
  });
  for (const { file } of doors) rmSync(join(checkout, file));
  expect(status).toBe(1);
  for (const { file } of doors)
    expect(stdout).toMatch(new RegExp(`::error .*noRestricted(Imports|Globals),file=.*${file}`));
});
