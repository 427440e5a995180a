import { type Notice, notice } from "../turn/notice.ts";
import type { Refusal, RouteFacts, Standing } from "./facts.ts";

/** A refusal in plain words. */
export function explain(reason: Refusal, facts: Standing & Partial<RouteFacts>): Notice {
  const { label, cell, workspace } = facts;
  const param = "model";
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
      return notice(
        "classification_refused",
        `The turn is ${label}, and this cell is cleared up to ${cell.clearance}.`,
      );
    case "above_asker_clearance":
      return notice(
        "classification_refused",
        `The turn is ${label}, and the asker is cleared up to ${facts.askerClearance}.`,
      );
    case "cell_outside_pin": {
      const where = cell.region === null ? "has no region" : `is in ${cell.region}`;
      return notice(
        "residency_unsatisfiable",
        `The workspace is pinned to ${workspace.pin?.join(", ")}, and this cell ${where}.`,
      );
    }
    case "unknown_model":
      return notice("model_not_found", "This cell has no model of that name.", { param });
    case "wrong_purpose":
      return notice(
        "invalid_request",
        `${facts.wanted} is not ${facts.purpose === "chat" ? "a chat" : "an embedding"} model.`,
        { param },
      );
    case "attachment_not_accepted": {
      const who = facts.wanted === "auto" ? "No permitted model accepts" : `${facts.wanted} does not accept`;
      return notice("unsupported_attachment", `${who} this input (${facts.needs?.join(", ")}).`, { param: "messages" });
    }
    case "no_model":
      return notice("model_not_found", `This cell has no ${facts.purpose} model.`, {
        param,
        recovery: "Ask an operator to add one under `models` in cell.yaml.",
      });
  }
}
