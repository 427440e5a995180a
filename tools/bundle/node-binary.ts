import { existsSync } from "node:fs";
import { join } from "node:path";

export type NodeBinary = { program: string; licence: string };

/** The running Node.js, unless it needs a distribution's own libraries or came without its licence. */
export function portableNode(): NodeBinary | undefined {
  const linked = Object.entries(process.config.variables).some(
    ([name, value]) => name.startsWith("node_shared") && String(value) === "true",
  );
  const licence = ["LICENSE", "share/doc/nodejs/LICENSE", "share/doc/node/LICENSE"]
    .map((path) => join(process.execPath, "../..", path))
    .find(existsSync);
  return linked || !licence ? undefined : { program: process.execPath, licence };
}
