import { z } from "zod";
import { idSchema, userSchema } from "../../../cells/policy/words.ts";
import { attachmentKinds } from "../../../cells/turn/message.ts";
import { validate } from "../../gateway/json-body.ts";
import { explainTurn } from "../../gateway/why.ts";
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
  return explainTurn(call, question);
}
