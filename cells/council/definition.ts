import { z } from "zod";
import { anyCase, idSchema, userSchema } from "../policy/words.ts";

export const executionModes = [
  "AllMembersSequentialOnEachAIHostParallel",
  "AllMembersParallel",
  "AllMembersSequential",
  "LeaderSingle",
  "RoundRobinSingle",
  "AssignedModelSingle",
] as const;

const templateFields = ["task", "role", "round", "brief"] as const;

const maxSeats = 32;

export const nameSchema = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, "must be up to 64 letters, digits, dashes and underscores, starting with a letter");

const named = <Value extends z.ZodType>(value: Value, most: number): z.ZodRecord<typeof nameSchema, Value> =>
  z.record(nameSchema, value).refine((all) => Object.keys(all).length <= most, `must have at most ${most} entries`);

/** One value stands for a list of one. */
const listOf = <Item extends z.ZodType>(item: Item, most: number): z.ZodPreprocess<z.ZodArray<Item>> =>
  z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(item).max(most));

const template = z
  .string()
  .max(8000)
  .refine(
    (text) =>
      Array.from(text.matchAll(/\{\{\s*(\w*)\s*\}\}/g)).every(([, name]) =>
        templateFields.some((field) => field === name),
      ),
    `may use only ${templateFields.map((field) => `{{${field}}}`).join(", ")}`,
  );

const runtime = z.strictObject({
  model: z
    .string()
    .regex(/^[^\s@]{1,200}(@[\w.-]{1,64})?$/, "must be MODEL, MODEL@CELL, MODEL@PROVIDER, auto or auto:N")
    .optional(),
  road: anyCase(z.enum(["cpu", "gpu"])).optional(),
  temperature: z.number().min(0).max(2).optional(),
  maxTokens: z.int().min(1).max(1_000_000).optional(),
});

const member = z.preprocess(
  (value) => (typeof value === "string" ? { model: value } : value),
  runtime.extend({
    name: nameSchema.optional(),
    class: nameSchema.optional(),
    prompt: template.optional(),
    standby: z.boolean().default(false),
    optional: z.boolean().default(false),
  }),
);

const role = z.strictObject({
  prompt: template.default(""),
  class: nameSchema.optional(),
  members: listOf(member, maxSeats).prefault([{}]),
});

const choice = z.string().trim().min(1).max(100);

const output = z.preprocess(
  (value) => (Array.isArray(value) ? { oneOf: value } : value === "text" ? {} : value),
  z.strictObject({ oneOf: z.array(choice).min(1).max(64).optional(), optional: z.boolean().default(false) }),
);

const checkpoint = z.strictObject({
  kind: anyCase(z.enum(["review", "approve", "question", "choose", "contribute"])).default("review"),
  question: z.string().trim().min(1).max(2000),
  options: z.array(choice).min(2).max(10).optional(),
  approvers: listOf(userSchema, 100).optional(),
});

const mode = z.preprocess(
  (value) => executionModes.find((each) => each.toLowerCase() === String(value).trim().toLowerCase()) ?? value,
  z.enum(executionModes),
);

const step = z.strictObject({
  id: nameSchema,
  roles: listOf(nameSchema, maxSeats).default([]),
  mode: mode.default(executionModes[0]),
  member: z.string().max(256).optional(),
  allowParallelHardwareRoads: z.boolean().optional(),
  prompt: template.default("{{task}}"),
  sees: listOf(nameSchema, 64).default(["all"]),
  documents: z.boolean().default(false),
  tools: listOf(z.string().min(1).max(201), 64).default([]),
  toolMode: anyCase(z.enum(["ask", "agent"])).default("ask"),
  requiredTools: listOf(z.string().min(1).max(200), 16).default([]),
  outputs: named(output, 16).default({}),
  quorum: z.int().min(1).max(maxSeats).default(1),
  retries: z.int().min(0).max(3).default(1),
  verifier: z
    .strictObject({
      role: nameSchema,
      prompt: template.default("Does it do what the task asks? The task: {{task}}"),
      advisory: z.boolean().default(true),
    })
    .optional(),
  checkpoint: checkpoint.optional(),
  repeat: z
    .strictObject({ max: z.int().min(2).max(10), from: nameSchema.optional(), until: named(choice, 16).optional() })
    .optional(),
  artifact: anyCase(z.enum(["text", "change"])).optional(),
});

/** A team, a workflow, or both. */
export const definitionSchema = z.strictObject({
  description: z.string().max(500).default(""),
  team: nameSchema.optional(),
  classes: named(runtime, 64).default({}),
  roles: named(role, 64).default({}),
  lanes: z.record(idSchema, z.int().min(1).max(maxSeats)).default({}),
  allowParallelHardwareRoads: z.boolean().default(false),
  steps: z.array(step).max(32).default([]),
  result: nameSchema.optional(),
});

export type Definition = z.output<typeof definitionSchema>;
export type Step = Definition["steps"][number];
export type Runtime = z.output<typeof runtime>;

/** A workflow's own classes, roles and lanes take the place of its team's of the same name. */
export function withTeam(workflow: Definition, team: Definition | undefined): Definition {
  const merged = <Key extends "classes" | "roles" | "lanes">(key: Key): Definition[Key] => ({
    ...team?.[key],
    ...workflow[key],
  });
  return { ...workflow, classes: merged("classes"), roles: merged("roles"), lanes: merged("lanes") };
}

/** Why it cannot run as a stateless turn, which holds only what its caller sent. */
export function needOfSession({ steps }: Definition): string | undefined {
  if (steps.some(({ checkpoint }) => checkpoint)) return "asks a person";
  if (steps.some(({ tools, requiredTools }) => tools.length + requiredTools.length > 0)) return "uses tools";
  return steps.some(({ documents, artifact }) => documents || artifact === "change")
    ? "reads or stores a workspace's data"
    : undefined;
}
