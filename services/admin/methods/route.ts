import { z } from "zod";
import { idSchema, userSchema } from "../../../cells/policy/words.ts";
import { attachmentKinds } from "../../../cells/turn/message.ts";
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

export async function explainRoute(request: Request<"explainRoute">, call: Call): Promise<Answer<"explainRoute">> {
  const question = { ...validate(questionSchema, request), degrade: !request.neverDegrade };
  const policy = call.policy();
  const placement = call.fabric?.place(question, wishOf(call.cell, policy, question)) ?? { kind: "here" };
  const site = placement.kind === "forward" ? placement.to : call.self();
  const { facts, explanation, ...plan } = explainOn(site, policy, question);
  if (placement.kind === "forward") explanation.unshift(`${call.cell.id} would forward it to ${site.cell}.`);
  if (placement.kind === "unsatisfiable") explanation.unshift("No live cell inside the workspace's pin can take it.");
  return { ...plan, label: facts.label, placement: { kind: placement.kind, cell: site.cell }, explanation };
}
