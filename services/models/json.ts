import type { z } from "zod";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** `label` names the input in the error, which also names the first field that does not fit. */
export function parseJson<T>(label: string, bytes: Uint8Array, schema: z.ZodType<T>): T {
  let value: unknown;
  try {
    value = JSON.parse(utf8.decode(bytes));
  } catch (cause) {
    throw new Error(`${label} is not valid JSON in UTF-8.`, { cause });
  }
  return parseValue(label, value, schema);
}

export function parseValue<T>(label: string, value: unknown, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Error([label, issue?.path.join("."), issue?.message].filter(Boolean).join(": "));
}
