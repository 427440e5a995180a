import { z } from "zod";
import { refusalOf } from "../../../cells/policy/route.ts";
import { idSchema, userSchema } from "../../../cells/policy/words.ts";
import { mayForward, refusalWithAddress } from "../../../cells/turn/elsewhere.ts";
import { attachmentKinds } from "../../../cells/turn/message.ts";
import { type Site, siteOf, standingOf, withLenders } from "../../../cells/turn/site.ts";
import { explainRoute as explainOn, wishOf } from "../../../cells/turn/why.ts";
import { validate } from "../../gateway/json-body.ts";
import { type Answer, type Call, nameField, type Request } from "../method.ts";

const questionSchema = z.object({
  user: userSchema,
  workspace: idSchema,
  model: nameField.transform((model) => model ?? "auto"),
  label: nameField,
  attach: z.array(z.enum(attachmentKinds)).max(attachmentKinds.length),
  embedding: z.boolean(),
});

/** Follows a turn's steps: admission, placement, and the route on the cell that would run it. */
export async function explainRoute(request: Request<"explainRoute">, call: Call): Promise<Answer<"explainRoute">> {
  const question = { ...validate(questionSchema, request), degrade: !request.neverDegrade };
  const { cell, fabric } = call;
  const [policy, here] = [call.policy(), siteOf(cell)];
  const wish = wishOf(here, policy, question);
  const answer = (site: Site, kind: string, on: string, ...remarks: string[]): Answer<"explainRoute"> => {
    const { facts, explanation, ...plan } = explainOn(site, policy, question);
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
