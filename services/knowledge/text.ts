import { z } from "zod";
import { knowledgeLimits } from "../../cells/knowledge/entry.ts";

/** `trim` also takes a BOM. */
export const entryText = z
  .string()
  .overwrite((text) => text.replace(/\r\n?/g, "\n"))
  .trim()
  .min(1)
  .max(knowledgeLimits.chars);
