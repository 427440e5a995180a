import type { Definition, Step } from "./definition.ts";

export type Problem = { path: (string | number)[]; message: string };

const scopes = ["all", "none", "previous"];

/** What a definition names and does not have, once its team's roles are in it. */
export function problemsOf(definition: Definition): Problem[] {
  const { classes, roles, steps, result } = definition;
  const problems: Problem[] = [];
  const need = (holds: boolean, message: string, ...path: Problem["path"]): void =>
    void (holds || problems.push({ path, message }));
  const hasClass = (name: string | undefined): boolean => name === undefined || Object.hasOwn(classes, name);
  const names = new Set<string>();
  for (const [name, role] of Object.entries(roles)) {
    need(hasClass(role.class), "names no class", "roles", name, "class");
    need(
      role.members.some(({ standby }) => !standby),
      "needs one who is not a standby",
      "roles",
      name,
      "members",
    );
    for (const [at, member] of role.members.entries()) {
      const own = member.name ?? `${name}-${at + 1}`;
      need(hasClass(member.class), "names no class", "roles", name, "members", at, "class");
      need(!names.has(own), `has the name ${own}, which another member has`, "roles", name, "members", at);
      names.add(own);
    }
  }
  for (const [at, step] of steps.entries())
    for (const [holds, key, message] of rulesOf(step, steps.slice(0, at), definition))
      need(holds, message, "steps", at, key);
  const spoken = steps.filter((step) => step.roles.length > 0);
  need(
    steps.length > 0 ? spoken.length > 0 : Object.keys(roles).length + Object.keys(classes).length > 0,
    "needs a step with roles, unless the file is a team",
    "steps",
  );
  need(result === undefined || spoken.some(({ id }) => id === result), "names no step that has roles", "result");
  return problems;
}

function rulesOf(
  step: Step,
  before: Step[],
  { roles, steps }: Definition,
): [holds: boolean, key: string, message: string][] {
  const { id, sees, verifier, checkpoint, repeat, outputs } = step;
  const unknownRole = step.roles.find((name) => !Object.hasOwn(roles, name));
  const unseen = sees.find(
    (name) => !steps.some((each) => each.id === name) && !(sees.length === 1 && scopes.includes(name)),
  );
  const met = ([name, value]: [string, string]): boolean => outputs[name]?.oneOf?.includes(value) ?? false;
  return [
    [!scopes.includes(id) && before.every((each) => each.id !== id), "id", "is taken"],
    [step.roles.length > 0 || checkpoint !== undefined, "roles", "is required, unless the step is only a checkpoint"],
    [unknownRole === undefined, "roles", `names no role ${unknownRole}`],
    [new Set(step.roles).size === step.roles.length, "roles", "names a role twice"],
    [
      (step.mode === "AssignedModelSingle") === (step.member !== undefined),
      "member",
      "goes with the mode AssignedModelSingle, which needs it",
    ],
    [step.quorum === 1 || step.mode.startsWith("AllMembers"), "quorum", "needs a mode in which all members speak"],
    [unseen === undefined, "sees", `names no step ${unseen}; it takes steps, or one of ${scopes.join(", ")}`],
    [!verifier || Object.hasOwn(roles, verifier.role), "verifier", "names no role"],
    [
      (checkpoint?.kind === "choose") === (checkpoint?.options !== undefined),
      "checkpoint",
      "has options if, and only if, its kind is choose",
    ],
    [
      !repeat?.from || [...before, step].some((each) => each.id === repeat.from),
      "repeat",
      "must go back to this step or an earlier one",
    ],
    [
      Object.entries(repeat?.until ?? {}).every(met),
      "repeat",
      "must wait for one of the choices of one of the step's outputs",
    ],
  ];
}
