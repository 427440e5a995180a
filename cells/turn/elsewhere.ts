import type { Member } from "../fabric/member.ts";
import { explain } from "../policy/explain.ts";
import type { Refusal, Standing } from "../policy/facts.ts";
import { insidePin } from "../policy/residency.ts";
import { route } from "../policy/route.ts";
import { type Notice, notice } from "./notice.ts";
import type { Cell } from "./ports.ts";
import { routeFacts, type Who } from "./site.ts";

/** Whether this cell, which is outside the pin, may take a stateless turn in and hand it to one that is inside. */
export function mayForward({ fabric, policy }: Cell, who: Who, reason: Refusal, { label }: Standing): boolean {
  const open = reason === "cell_outside_pin" && policy().workspaces.get(who.workspace)?.ingress === "any";
  return open && (fabric?.inside(who, label).length ?? 0) > 0;
}

/** A refusal in words, with the address of a live cell that would not refuse. */
export function refusalWithAddress(here: Cell, who: Who, reason: Refusal, facts: Standing): Notice {
  const { fabric, policy } = here;
  const told = explain(reason, facts);
  if (!fabric || (reason !== "cell_outside_pin" && reason !== "above_cell_clearance")) return told;
  const workspace = policy().workspaces.get(who.workspace);
  const inside = fabric.inside(who, facts.label);
  const wish = { model: "auto", purpose: "chat" as const, needs: [], degrade: true, label: facts.label };
  const answers = (member: Member): boolean => route(routeFacts(member, policy(), who, wish)).kind === "routed";
  const home = inside.find(({ cell }) => cell === workspace?.homes.workspace);
  const right = (home ? [home, ...inside] : inside).find(answers) ?? home ?? inside[0];
  if (!right) return reason === "cell_outside_pin" ? unsatisfiable(here, facts) : told;
  const recovery = `Send it to ${right.cell}, at ${right.url}.`;
  const misdirected =
    reason === "cell_outside_pin" ||
    (workspace?.ingress === "pinned" && !insidePin(facts.workspace.pin, facts.cell.region));
  if (!misdirected) return { ...told, recovery };
  const message = `${explain("cell_outside_pin", facts).message} ${right.cell} serves it, at ${right.url}.`;
  return { ...notice("wrong_cell", message, { recovery }), address: right.url };
}

export function unsatisfiable({ fabric }: Cell, { workspace, label }: Standing): Notice {
  const why = fabric?.cutOff()
    ? "this cell, which is not there, is cut off from its fabric"
    : `no live cell there can take a turn that is ${label}`;
  const message = `The workspace is pinned to ${workspace.pin?.join(", ")}, and ${why}.`;
  return notice("residency_unsatisfiable", message, { recovery: "Try again once one is back, or ask an operator." });
}
