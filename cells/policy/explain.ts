import { type Notice, notice } from "../turn/notice.ts";
import type { Plan, Refusal, RouteFacts, Standing } from "./facts.ts";

type Facts = Standing & Partial<RouteFacts>;

const sovereignBecause = {
  own: "this cell's tier is sovereign",
  cut_off: "this cell is cut off from its fabric",
  forwarder: "the cell that forwarded the turn allows none",
};

/** A refused plan in plain words. */
export function explainRefusal({ reason, passedOver }: Extract<Plan, { kind: "refused" }>, facts: Facts): Notice {
  const [first, ...others] = passedOver.slice(0, 4).map((each) => explain(each.reason, facts, each.model));
  if (!first) return explain(reason, facts);
  return { ...first, message: [first, ...others].map(({ message }) => message).join(" ") };
}

/** Why a turn is refused, or why it passes `model` over. */
export function explain(reason: Refusal, facts: Facts, model = facts.wanted): Notice {
  const { label, cell, workspace } = facts;
  const host = facts.models?.find(({ name }) => name === model);
  const param = "model";
  const useLocal = { param, recovery: "Choose a local model, or let the turn degrade to one." };
  const pinned = (what: string, region: string | null | undefined): string =>
    `The workspace is pinned to ${workspace.pin?.join(", ")}, and ${what} ${region ? `is in ${region}` : "has no region"}.`;
  const cleared = (who: string, clearance: string | null | undefined): string =>
    `The turn is ${label}, and ${who} is cleared up to ${clearance}.`;
  switch (reason) {
    case "not_member":
      return notice("forbidden", "The policy does not list this user as a member of the workspace.");
    case "cell_off":
      return notice("ai_off", "This cell's tier is off.", {
        recovery: "Ask an operator to set cell.tier in cell.yaml.",
      });
    case "workspace_off":
      return notice("ai_off", "This workspace's tier is off.", {
        recovery: "Ask an operator to set the workspace's tier in policy.yaml.",
      });
    case "above_cell_clearance":
      return notice("classification_refused", cleared("this cell", cell.clearance));
    case "above_asker_clearance":
      return notice("classification_refused", cleared("the asker", facts.askerClearance));
    case "cell_outside_pin":
      return notice("residency_unsatisfiable", pinned("this cell", cell.region));
    case "unknown_model":
      return notice("model_not_found", "This cell has no model of that name.", { param });
    case "wrong_purpose":
      return notice(
        "invalid_request",
        `${model} is not ${facts.purpose === "chat" ? "a chat" : "an embedding"} model.`,
        { param },
      );
    case "no_model":
      return notice("model_not_found", `This cell has no ${facts.purpose} model for the workspace.`, {
        param,
        recovery: "Ask an operator to add one under `models` in cell.yaml.",
      });
    case "attachment_not_accepted":
      return notice("unsupported_attachment", `${model} does not accept this input (${facts.needs?.join(", ")}).`, {
        param: "messages",
      });
    case "attachment_not_relayed":
      return notice(
        "unsupported_attachment",
        `${model} is a vendor's, and the workspace does not relay what cannot be scanned (${facts.needs?.join(", ")}).`,
        {
          param: "messages",
          recovery:
            "Remove the attachment, or ask an operator to list its kind under the workspace's relayAttachments.",
        },
      );
    case "not_enabled":
      return notice("model_not_found", `${model} is not enabled for this workspace.`, { param });
    case "cell_sovereign":
      return notice("forbidden", `${model} is a vendor's, and ${sovereignBecause[cell.loweredBy ?? "own"]}.`, useLocal);
    case "workspace_sovereign":
      return notice("forbidden", `${model} is a vendor's, and this workspace's tier is sovereign.`, useLocal);
    case "above_relay_limit": {
      const limit = facts.relayUpTo ? `relays nothing above ${facts.relayUpTo}` : "sets no relayUpTo";
      return notice(
        "classification_refused",
        `${model} is a vendor's; the turn is ${label}, and the policy ${limit}.`,
        useLocal,
      );
    }
    case "above_provider_clearance":
      return notice("classification_refused", cleared(`the provider of ${model}`, host?.clearance), useLocal);
    case "provider_outside_pin":
      return notice("residency_unsatisfiable", pinned(`the provider of ${model}`, host?.region), useLocal);
    case "after_local":
      return notice("model_unavailable", `${model} is a vendor's, and is never tried after a local model.`);
    case "degrade_declined":
      return notice(
        "model_unavailable",
        `${model} would answer in a vendor's place, and the caller asked not to degrade.`,
      );
  }
}
