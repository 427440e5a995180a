import type { z } from "zod";
import { jsonSchemaOf, type SchemaName } from "../../services/config/json-schemas.ts";

type Schema = z.core.JSONSchema.JSONSchema;

export type Key = { path: string; schema: Schema; required: boolean };

/** Every key of a file, parents first. `[]` stands for each entry of a list, and `*` for each of a map. */
export function keysOf(name: SchemaName): Key[] {
  return below("", jsonSchemaOf(name));
}

function below(prefix: string, schema: Schema): Key[] {
  if (schema.items) return below(`${prefix}[]`, schema.items as Schema);
  if (typeof schema.additionalProperties === "object") return below(`${prefix}.*`, schema.additionalProperties);
  // Each kind of value has the same keys, and so has each budget.
  const rule = schema.properties?.PERSON as Schema | undefined;
  if (rule) return [{ path: `${prefix}.*`, schema: rule, required: false }, ...below(`${prefix}.*`, rule)];
  if (schema.properties?.tokensPerDay && prefix !== "workspaces[].budget") return [];
  return Object.entries(schema.properties ?? {}).flatMap(([key, child]) => {
    const path = prefix ? `${prefix}.${key}` : key;
    return [
      { path, schema: child as Schema, required: schema.required?.includes(key) ?? false },
      ...below(path, child as Schema),
    ];
  });
}

export function configReference(): string {
  const section = (name: SchemaName): string =>
    [`## ${name}.yaml\n`, "| Key | Value | Default | Meaning |", "|---|---|---|---|", ...keysOf(name).map(row)].join(
      "\n",
    );
  const intro =
    "Generated from the schemas by `npm run generate`. [Configuration](configuration.md) explains the files.";
  return `# Configuration reference\n\n${intro}\n\n${section("cell")}\n\n${section("policy")}\n`;
}

function row({ path, schema, required }: Key): string {
  const fallback = JSON.stringify(schema.default ?? []);
  const shown = required ? "required" : ["[]", "{}"].includes(fallback) ? "" : `\`${fallback.replaceAll('"', "")}\``;
  return `| \`${path}\` | ${typeOf(schema)} | ${shown} | ${schema.description ?? ""} |`;
}

function typeOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map((value) => `\`${value}\``).join(", ");
  const bounded = schema.maximum !== undefined && schema.maximum < Number.MAX_SAFE_INTEGER;
  if (bounded) return `${schema.minimum} to ${schema.maximum}`;
  if (schema.type === "array") return schema.maxItems ? `list, up to ${schema.maxItems}` : "list";
  return { object: "map", string: "text", boolean: "`true`, `false`" }[schema.type as string] ?? "number";
}
