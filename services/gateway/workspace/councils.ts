import { z } from "zod";
import { nameSchema } from "../../../cells/council/definition.ts";
import { storable } from "../../../cells/session/storable.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { labelOfText } from "../../../cells/workspace/masking.ts";
import type { Welcome } from "../../../cells/workspace/welcome.ts";
import { descriptionOf, maxDefinitionChars, shipped, sourceOf, workflowOf } from "../../councils/workflows.ts";
import { invalid } from "../json-body.ts";
import { route } from "./route.ts";

const maxDefinitions = 200;

const named = z.object({ name: z.string(), version: z.int().nullable().describe("Null for one that ships.") });

function requireAuthor({ member, workspace }: Welcome, name: string): void {
  if (member.role !== "owner" || workspace.cleanRoom)
    throw new Fault(
      notice("forbidden", "Only an owner may store a council, and nobody in a clean room.", {
        recovery: "Send the workflow with the run, as `yaml`.",
      }),
    );
  if (shipped.has(name) || name === "inline") throw invalid(`The name ${name} is taken. Choose another.`);
  if (!nameSchema.safeParse(name).success)
    throw invalid("A council's name is up to 64 letters, digits, dashes and underscores, starting with a letter.");
}

export const councilRoutes = [
  route(
    {
      method: "get",
      path: "/v1/councils",
      id: "listCouncils",
      summary: "The workspace's teams and workflows, and those that ship",
      response: z.object({ councils: z.array(named.extend({ description: z.string() })) }),
    },
    "keep",
    async ({ who, store, standing }) => {
      const stored = standing.workspace.cleanRoom ? [] : await store.listDefinitions(who.workspace);
      const all = [...Array.from(shipped, ([name, yaml]) => ({ name, version: null, yaml })), ...stored];
      return {
        councils: all.map((each) => ({ name: each.name, version: each.version, description: descriptionOf(each) })),
      };
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/councils/{id}",
      id: "getCouncil",
      summary: "One definition, as it was written",
      query: z.strictObject({ version: z.coerce.number().int().min(1).optional() }),
      response: named.extend({ yaml: z.string() }),
    },
    "keep",
    (request) => sourceOf(request, request.who, request.params.id, request.query.version),
  ),
  route(
    {
      method: "put",
      path: "/v1/councils/{id}",
      id: "putCouncil",
      summary: "Checks a team or workflow, and stores it as the next version",
      body: z.strictObject({ yaml: z.string().max(maxDefinitionChars) }),
      response: named,
    },
    "keep",
    async (request) => {
      const {
        who,
        params: { id: name },
        body,
        standing,
        cell,
        store,
      } = request;
      const [{ workspace }, yaml] = [standing, storable(body.yaml)];
      requireAuthor(standing, name);
      await workflowOf(request, who, { name, version: null, yaml });
      const label = labelOfText(cell, workspace, yaml, workspace.floor);
      if (label !== workspace.floor)
        throw new Fault(
          notice("classification_refused", `The definition is ${label}, and every member can read it.`, {
            recovery: "Put what is classified in the task.",
          }),
        );
      const stored = await store.listDefinitions(who.workspace);
      if (stored.length >= maxDefinitions && stored.every((each) => each.name !== name))
        throw new Fault(
          notice("too_large", `A workspace may have ${maxDefinitions} councils.`, { recovery: "Delete one first." }),
        );
      return { name, version: await store.putDefinition(who.workspace, name, yaml, who.id) };
    },
  ),
  route(
    {
      method: "delete",
      path: "/v1/councils/{id}",
      id: "deleteCouncil",
      summary: "Deletes all its versions. Runs keep the one that they began with",
      response: named,
    },
    "keep",
    async (request) => {
      requireAuthor(request.standing, request.params.id);
      const { name, version } = await sourceOf(request, request.who, request.params.id);
      await request.store.deleteDefinition(request.who.workspace, name);
      return { name, version };
    },
  ),
];
