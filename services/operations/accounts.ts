import { z } from "zod";
import { storyOf } from "../../cells/proof/story.ts";
import { verifyBundle } from "../../cells/proof/verify.ts";
import { bindText } from "../../cells/session/binding.ts";
import type { BuiltIn } from "../../cells/session/built-in.ts";
import { workspaceOf } from "../../cells/session/run.ts";
import { labelOfText } from "../../cells/workspace/masking.ts";
import type { GatewayContext } from "../gateway/context.ts";
import { receiptOf, receiptsOf, receiptsQuerySchema } from "../gateway/own-receipts.ts";
import { usageOf, usageQuerySchema } from "../gateway/queries.ts";
import { operation } from "./operation.ts";

export const accountOperations = ({ store, trust }: Pick<GatewayContext, "store" | "trust">): BuiltIn[] => [
  operation(
    ["usage", "read", "The tokens, cost and turns that the user, or an owner's workspace, has used on this cell."],
    usageQuerySchema.pick({ scope: true, by: true, from: true, to: true }),
    async (run, query) => {
      const { cell, caller } = run.turn;
      const report = await usageOf({ cell, store }, caller.principal, query);
      if (query.by !== "agent" && query.by !== "session") return { json: report };
      // These groups are named by tags, which callers write.
      const [text, workspace] = [JSON.stringify(report), workspaceOf(run)];
      const label = labelOfText(cell, workspace, text, workspace.floor);
      return {
        status: "success",
        text: bindText(run, { kind: "tool", id: "cloister.usage", label }, text),
        untrusted: true,
      };
    },
  ),
  operation(
    ["receipts_list", "read", "Lists the receipts of the user's turns on this cell, the newest first."],
    receiptsQuerySchema,
    async ({ turn }, query) => ({ json: await receiptsOf(store, turn.caller.principal, query) }),
  ),
  operation(
    ["receipts_show", "read", "Verifies one of the user's receipts, and tells what happened in that turn."],
    z.strictObject({ id: z.string().regex(/^[\w.-]{1,128}$/) }),
    async ({ turn }, { id }) => {
      const bundle = await receiptOf(store, turn.caller.principal, id);
      return { status: "success", text: storyOf(verifyBundle(bundle, await trust())).join("\n") };
    },
  ),
];
