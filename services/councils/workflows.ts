import type { Workflow } from "../../cells/council/convene.ts";
import { type Definition, definitionSchema, withTeam } from "../../cells/council/definition.ts";
import { problemsOf } from "../../cells/council/references.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Who } from "../../cells/turn/site.ts";
import { welcome } from "../../cells/workspace/welcome.ts";
import { UsageError } from "../config/usage-error.ts";
import { parseYaml } from "../config/yaml-file.ts";
import type { Store } from "../store/store.ts";
import { changeProposal } from "./shipped/change-proposal.ts";
import { documentReview } from "./shipped/document-review.ts";
import { peerReview } from "./shipped/peer-review.ts";

export const shipped = new Map([
  ["peer-review", peerReview],
  ["document-review", documentReview],
  ["change-proposal", changeProposal],
]);

export const maxDefinitionChars = 65_536;

type Parts = { cell: Cell; store: Pick<Store, "findDefinition"> };

export type Source = { name: string; version: number | null; yaml: string };

export async function sourceOf({ cell, store }: Parts, who: Who, name: string, version?: number): Promise<Source> {
  const yaml = shipped.get(name);
  if (yaml) return { name, version: null, yaml };
  // In a clean room, a stored one would be one party's instructions to another's assistant.
  const found =
    !welcome(cell, who, "keep").workspace.cleanRoom && (await store.findDefinition(who.workspace, name, version));
  if (found) return found;
  throw new Fault(
    notice("model_not_found", `The workspace has no council of that name${version ? " and version" : ""}.`, {
      recovery: "GET /v1/councils lists them.",
    }),
  );
}

/** Checks a definition, with the latest version of its team. Each problem is given with its line. */
export async function workflowOf(parts: Parts, who: Who, { name, version, yaml }: Source): Promise<Workflow> {
  const own = parsed(name, yaml, definitionSchema);
  const team = own.team === undefined ? undefined : await sourceOf(parts, who, own.team).catch(noTeam(own.team));
  const definition = withTeam(own, team && parsed(team.name, team.yaml, definitionSchema));
  const problems = problemsOf(definition);
  const located = definitionSchema.superRefine((_, context) => {
    for (const problem of problems) context.addIssue({ code: "custom", ...problem });
  });
  if (problems.length > 0) parsed(name, yaml, located);
  return { name, version, teamVersion: team?.version ?? null, definition };
}

export async function workflowNamed(parts: Parts, who: Who, name: string, version?: number): Promise<Workflow> {
  const known = checked.get(name);
  if (known) return known;
  const workflow = await workflowOf(parts, who, await sourceOf(parts, who, name, version));
  if (shipped.has(name)) checked.set(name, workflow);
  return workflow;
}

const checked = new Map<string, Workflow>();

export function descriptionOf({ name, yaml }: Source): string {
  return parsed(name, yaml, definitionSchema).description;
}

function parsed(name: string, yaml: string, schema: typeof definitionSchema): Definition {
  try {
    return parseYaml(name, yaml.replace(/^\ufeff/, ""), schema);
  } catch (error) {
    throw error instanceof UsageError ? new Fault(notice("invalid_request", error.message)) : error;
  }
}

const noTeam =
  (name: string) =>
  (error: unknown): never => {
    const missing = error instanceof Fault && error.notice.code === "model_not_found";
    throw missing
      ? new Fault(notice("invalid_request", `The workspace has no team ${name}. Store that first.`))
      : error;
  };
