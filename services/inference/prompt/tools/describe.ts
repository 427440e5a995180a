import type { Tool } from "../../../../cells/turn/model.ts";
import { isObject } from "../grammar/keywords.ts";

/** Keywords that cost tokens and tell a model nothing that the grammar does not enforce. */
const noise = new Set(["$schema", "title", "additionalProperties"]);

/** A tool in a line, and a line for each parameter: fewer tokens than its JSON Schema. */
export function describeTool({ name, description, parameters }: Tool): string {
  const { type: _type, properties, required, ...others } = parameters;
  const lines = Object.entries(isObject(properties) ? properties : {}).map(([key, schema]) => {
    const { type, description, ...rest } = isObject(schema) ? schema : {};
    const optional = Array.isArray(required) && required.includes(key) ? "" : "optional";
    const facts = [[type ?? []].flat().join(" or "), optional, remainder(rest)].filter(Boolean).join(", ");
    return `  ${key}${facts && ` (${facts})`}${description ? `: ${description}` : ""}`;
  });
  const rest = remainder(others);
  return [`${name}: ${description || name.replace(/[_.-]+/g, " ")}`, ...lines, ...(rest ? [`  ${rest}`] : [])].join(
    "\n",
  );
}

const scalar = String.raw`"[^"\\]{0,100}"|-?[\d.]{1,30}|true|false`;
const pair = String.raw`"([\w ]{1,40})"\s*:\s*(${scalar})`;
const flatObject = new RegExp(String.raw`^\{\s*${pair}(?:\s*,\s*${pair}){0,11}\s*\}$`);

/** A small flat JSON object as a sentence, since small models overlook values in JSON. Anything else stays as it is. */
export function describeResult(text: string): string {
  if (!flatObject.test(text.trim())) return text;
  const facts = [...text.matchAll(new RegExp(pair, "g"))].map(
    ([, key = "", value = ""]) => `${key.replaceAll("_", " ")} is ${value.replaceAll('"', "")}`,
  );
  return `the ${facts.join(", ")}.`;
}

function remainder(keywords: Record<string, unknown>): string {
  const telling = Object.entries(keywords).filter(([key, value]) => !noise.has(key) || isObject(value));
  return telling.map(([key, value]) => `${key}: ${JSON.stringify(value)}`).join(", ");
}
