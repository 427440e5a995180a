import { z } from "zod";
import { bundleSchema } from "../../cells/proof/bundle.ts";
import { actionSchema, receiptSchema } from "../../cells/proof/receipt.ts";
import { jsonSchemaFiles } from "../../services/config/json-schemas.ts";
import { valuesSchema } from "../helm/values-schema.ts";
import { cliReference } from "./cli-reference.ts";
import { configReference } from "./config-reference.ts";

/** From each generated file's path to its text. */
export function generatedFiles(): Record<string, string> {
  const schemas = Object.entries(jsonSchemaFiles()).map(([name, text]) => [`schemas/${name}`, text]);
  return {
    ...Object.fromEntries(schemas),
    "schemas/bundle.schema.json": schemaText(bundleSchema),
    "schemas/statement.schema.json": schemaText(z.union([receiptSchema, actionSchema])),
    "helm/cloister/values.schema.json": jsonText(valuesSchema()),
    "docs/configuration-reference.md": configReference(),
    "docs/cli.md": cliReference(),
  };
}

function schemaText(schema: z.ZodType): string {
  return jsonText(z.toJSONSchema(schema, { io: "input", reused: "ref" }));
}

function jsonText(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
