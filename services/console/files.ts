import { createRequire } from "node:module";
import { dirname, join } from "node:path";

export const consoleFolder = join(dirname(createRequire(import.meta.url).resolve("#package")), "dist/console");

export const consolePage = join(consoleFolder, "index.html");
