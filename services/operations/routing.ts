import { z } from "zod";
import type { BuiltIn } from "../../cells/session/built-in.ts";
import { modelsOfferedTo } from "../../cells/turn/offer.ts";
import type { Fabric } from "../fabric/fabric.ts";
import { whyFor, whyQuerySchema } from "../gateway/why.ts";
import type { LocalModels } from "../inference/local-models.ts";
import { operation } from "./operation.ts";

export const routingOperations = (fabric: Fabric | undefined, localModels: LocalModels): BuiltIn[] => [
  operation(
    [
      "why",
      "read",
      "Explains where a turn with this session's label would be sent, or why it would be refused. It calls no model.",
    ],
    // It takes no label: one that a model writes in a call is a marking, and would raise the session's for good.
    whyQuerySchema.pick({ model: true, attach: true }),
    async ({ turn: { cell, caller, label } }, query) => {
      const { explanation } = whyFor({ cell, fabric }, caller.principal, {
        ...query,
        label,
        degrade: true,
      });
      return { status: "success", text: explanation.join("\n") };
    },
  ),
  operation(
    ["models", "read", "Lists the models that are offered to the user, and whether this cell has each loaded."],
    z.strictObject({}),
    async ({ turn: { cell, caller } }) => {
      const states = new Map(localModels.status().map(({ name, state }) => [name, state]));
      const offered = modelsOfferedTo(cell, caller.principal).map(({ name, runtime }) => {
        const { purpose, route } = cell.catalog.get(name)?.listing ?? {};
        return { name, runtime, purpose, route, state: states.get(name) ?? "remote" };
      });
      return { json: offered };
    },
  ),
];
