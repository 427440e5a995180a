import { RE2JS } from "re2js";
import { z } from "zod";

/** Operators write these and anyone writes the text, so they run on an engine whose time is linear. */
export function compilePattern(source: string): RE2JS {
  return RE2JS.compile(source, RE2JS.CASE_INSENSITIVE);
}

export const patternSchema = z
  .string()
  .min(1)
  .max(1000)
  .superRefine((source, context) => {
    try {
      compilePattern(source);
    } catch (error) {
      context.addIssue({ code: "custom", message: `is not an RE2 regular expression (${(error as Error).message})` });
    }
  });
