import { z } from "zod";

/** People write `Sovereign`, `SECRET` and `EU/DE`; none of these words has a second meaning in another case. */
export function anyCase<Schema extends z.ZodType>(schema: Schema): z.ZodPreprocess<Schema> {
  return z.preprocess((value) => (typeof value === "string" ? value.trim().toLowerCase() : value), schema);
}

export const tiers = ["off", "sovereign", "full"] as const;
export type Tier = (typeof tiers)[number];

export const tierSchema = anyCase(z.enum(tiers));

/** Ids travel in headers, file names and metric labels. */
export const idSchema = z
  .string()
  .regex(/^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/, "must be up to 64 letters, digits, dots, dashes and underscores");

export const userSchema = z.string().regex(/^[^\s\p{C}](?:[^\p{C}]{0,252}[^\s\p{C}])?$/u, {
  error: "must be 1 to 254 printable characters, with no space at either end",
});

export const labelSchema = anyCase(
  z.string().regex(/^\p{L}[\p{L}\p{N} _-]{0,47}$/u, "must be up to 48 letters, digits, spaces, dashes and underscores"),
);

export const regionSchema = anyCase(
  z
    .string()
    .max(128)
    .regex(/^[a-z0-9][a-z0-9_-]*(?:\/[a-z0-9][a-z0-9_-]*)*$/, "must be a path such as eu or eu/de"),
);
