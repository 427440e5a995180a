import { z } from "zod";
import type { Plan } from "../../cells/policy/facts.ts";
import { refusalOf } from "../../cells/policy/route.ts";
import { mayForward, refusalWithAddress } from "../../cells/turn/elsewhere.ts";
import { attachmentKinds } from "../../cells/turn/message.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import { type Site, siteOf, standingOf, type Who, withLenders } from "../../cells/turn/site.ts";
import { explainRoute, type Question, wishOf } from "../../cells/turn/why.ts";
import type { Fabric } from "../fabric/fabric.ts";

type Parts = { cell: Cell; fabric: Pick<Fabric, "peers" | "place"> | undefined };

export type Placed = Plan & { label: string; placement: { kind: string; cell: string }; explanation: string[] };

export const whyQuerySchema = z.strictObject({
  model: z.string().min(1).max(256).default("auto"),
  label: z.string().max(64).optional().describe("Default: the workspace's."),
  attach: z.enum(attachmentKinds).optional().describe("A kind of attachment that the turn has."),
  degrade: z.stringbool().default(true).describe("Whether another model may stand in."),
});

export const whySchema = z.object({
  kind: z.enum(["routed", "refused"]),
  label: z.string(),
  placement: z.object({ kind: z.string(), cell: z.string() }),
  explanation: z.array(z.string()),
});

/** For a member, about their own turn. */
export function whyFor(parts: Parts, who: Who, query: z.output<typeof whyQuerySchema>): z.output<typeof whySchema> {
  const question = {
    ...query,
    user: who.user,
    groups: who.groups,
    workspace: who.workspace,
    attach: query.attach ? [query.attach] : [],
  };
  return whySchema.parse(explainTurn(parts, question));
}

/** Follows a turn's steps: admission, placement, and the route on the cell that would run it. */
export function explainTurn({ cell, fabric }: Parts, question: Question): Placed {
  const [policy, here] = [cell.policy(), siteOf(cell)];
  const wish = wishOf(here, policy, question);
  const answer = (site: Site, kind: string, on: string, ...remarks: string[]): Placed => {
    const { facts, explanation, ...plan } = explainRoute(site, policy, question);
    return { ...plan, label: facts.label, placement: { kind, cell: on }, explanation: [...remarks, ...explanation] };
  };

  const standing = standingOf(here, policy, question, wish.label);
  const reason = refusalOf(standing);
  if (fabric && reason && !mayForward(cell, question, reason, standing)) {
    const { code, message, address } = refusalWithAddress(cell, question, reason, standing);
    if (code === "residency_unsatisfiable") return answer(here, "unsatisfiable", cell.id, message);
    const right = address && fabric.peers.live().find(({ url }) => url === address);
    if (!right) return answer(here, "here", cell.id);
    return { ...answer(here, "wrong_cell", right.cell), explanation: [`Refused with ${code}. ${message}`] };
  }
  const placement = fabric?.place(question, wish) ?? { kind: "here" };
  if (placement.kind === "absent")
    return answer(
      placement.host,
      "unsatisfiable",
      placement.host.cell,
      `${placement.host.cell}, which has the model, is down or draining. Otherwise:`,
    );
  if (placement.kind !== "forward") return answer(withLenders(here, cell, question, wish), placement.kind, cell.id);
  return answer(placement.to, "forward", placement.to.cell, `${cell.id} would forward it to ${placement.to.cell}.`);
}
