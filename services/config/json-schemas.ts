import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { policySchema } from "../../cells/policy/schema.ts";
import { cellSchema } from "./cell-schema.ts";

export type SchemaName = "cell" | "policy";

/** Draft 7 is what editors' YAML support reads. */
export function jsonSchemaOf(name: SchemaName): z.core.JSONSchema.JSONSchema {
  const schema = z.toJSONSchema(name === "cell" ? cellSchema : policySchema, { io: "input", target: "draft-7" });
  return { title: `Cloister ${name}.yaml`, ...schema };
}

export function jsonSchemaFiles(): Record<string, string> {
  const names: SchemaName[] = ["cell", "policy"];
  return Object.fromEntries(
    names.map((name) => [`${name}.schema.json`, `${JSON.stringify(jsonSchemaOf(name), null, 2)}\n`]),
  );
}

export async function writeJsonSchemas(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const [file, text] of Object.entries(jsonSchemaFiles())) await writeFile(join(folder, file), text);
}
