import { RE2JS } from "re2js";
import { z } from "zod";
import { anyCase, idSchema, labelSchema } from "../../cells/policy/words.ts";
import { effects } from "../../cells/tools/grant.ts";

const path = z.string().min(1).max(4096);

function compiles(pattern: string): boolean {
  try {
    RE2JS.compile(pattern);
    return true;
  } catch {
    return false;
  }
}

const folder = z.strictObject({
  name: idSchema.describe("What a tool's paths start with."),
  path: path.describe("Where it is."),
  label: labelSchema.describe("Of what is read from it, and the highest that may be written to it."),
  writable: z.boolean().default(false).describe("Lets `device.write` write here."),
});

const command = z.strictObject({
  name: idSchema.describe("What the model calls it."),
  description: z.string().max(300).optional().describe("Tells the model what it does."),
  program: path.describe("The program's file. `PATH` is not searched."),
  args: z.array(z.string().max(4096)).max(64).default([]).describe("Arguments that always come first."),
  accepts: z
    .array(z.string().min(1).max(500).refine(compiles, "must be an RE2 pattern"))
    .max(16)
    .default([])
    .describe("An RE2 pattern for each argument that the model adds, which must match it whole."),
  effect: anyCase(z.enum(effects)).default("write").describe("`read`, `write`, `send` or `destroy`."),
  label: labelSchema.describe("Of its output, and the highest of a turn that may give it arguments."),
  timeoutSeconds: z.number().min(0.1).max(3600).default(30).describe("It is killed after this long."),
});

function named<Entry extends z.ZodType<{ name: string }>>(entry: Entry): z.ZodDefault<z.ZodArray<Entry>> {
  return z
    .array(entry)
    .max(32)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "has a name twice")
    .default([]);
}

export const foldersSchema = named(folder).describe("The folders that the device's tools may reach.");
export const commandsSchema = named(command).describe("The programs that `device.run` may start.");

export type Folder = z.output<typeof folder>;
export type Command = z.output<typeof command>;
