import { jsonSchemaFiles } from "../../services/config/json-schemas.ts";
import { cliReference } from "./cli-reference.ts";
import { configReference } from "./config-reference.ts";

/** From each generated file's path to its text. */
export function generatedFiles(): Record<string, string> {
  const schemas = Object.entries(jsonSchemaFiles()).map(([name, text]) => [`schemas/${name}`, text]);
  return {
    ...Object.fromEntries(schemas),
    "docs/configuration-reference.md": configReference(),
    "docs/cli.md": cliReference(),
  };
}
