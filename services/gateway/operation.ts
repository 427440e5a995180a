import type { z } from "zod";

/** One call, as /openapi.json describes it. */
export type Operation = {
  method: "get" | "post" | "put" | "patch" | "delete";
  /** Parameters are written as `{id}`. */
  path: string;
  id: string;
  summary: string;
  /** `file` is any bytes. */
  body?: z.ZodType | "file";
  /** It takes and gives a turn's headers. */
  turn?: true;
  notice?: "anthropicNotice";
  query?: z.ZodObject;
  response: z.ZodType;
  event?: z.ZodType;
  open?: true;
};
