import { cp, mkdir, readdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { checkout } from "./cell.ts";

/** The built package without its optional engine. Returns its command line. */
export async function minimalInstall(folder: string) {
  await mkdir(join(folder, "node_modules"), { recursive: true });
  for (const name of ["dist", "package.json"])
    await cp(join(checkout, name), join(folder, name), { recursive: true, filter: (path) => !path.endsWith(".map") });
  const packages = (await readdir(join(checkout, "node_modules"))).filter((name) => !name.includes("node-llama-cpp"));
  for (const path of ["assets", ...packages.map((name) => join("node_modules", name))])
    await symlink(join(checkout, path), join(folder, path));
  return join(folder, "dist/services/cli/main.js");
}
