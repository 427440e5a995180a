import { z } from "zod";
import { cleanRoomSchema } from "../../../cells/policy/assistant-schema.ts";
import { routeSchema } from "../../../cells/policy/facts.ts";
import { grantSchema } from "../../../cells/tools/grant.ts";
import { route } from "./route.ts";

const workspaceSchema = z.object({
  id: z.string(),
  organization: z.string().nullable(),
  tier: z.string(),
  label: z.string(),
  residency: z.array(z.string()).nullable(),
  retentionDays: z.number().nullable(),
  you: z.object({
    user: z.string(),
    role: z.string(),
    clearance: z.string(),
    groups: z.array(z.string()),
    party: z.string().nullable(),
  }),
  labels: z.array(z.string()),
  models: z
    .array(z.object({ name: z.string(), route: routeSchema, accepts: z.array(z.string()) }))
    .describe("This cell's chat models, with the attachments that each would be given."),
  tools: z.array(grantSchema),
  cleanRoom: cleanRoomSchema.nullable(),
});

export const rulesRoute = route(
  {
    method: "get",
    path: "/v1/workspace",
    id: "getWorkspace",
    summary: "The caller's workspace: its rules, which every member may see",
    response: workspaceSchema,
  },
  "keep",
  async ({ who, cell, standing: { policy, workspace, member } }) => {
    const models = [...cell.catalog.values()].flatMap(({ listing: { name, route, purpose, accepts } }) =>
      purpose === "chat"
        ? {
            name,
            route,
            accepts: accepts.filter((kind) => route === "local" || workspace.relayAttachments.includes(kind)),
          }
        : [],
    );
    const {
      id,
      organization,
      tier,
      floor: label,
      pin: residency,
      retentionDays = null,
      grants: tools,
      cleanRoom = null,
    } = workspace;
    const { role, clearance, groups, party } = member;
    return {
      id,
      organization,
      tier,
      label,
      residency,
      retentionDays,
      you: { user: who.user, role, clearance, groups, party },
      labels: policy.labels,
      models,
      tools,
      cleanRoom,
    };
  },
);
