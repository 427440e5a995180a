import { z } from "zod";
import { validate } from "../../gateway/json-body.ts";
import { type Answer, type Call, nameField, type Request } from "../method.ts";

const acceptanceSchema = z.object({
  name: z.string().min(1).max(256),
  digest: z.string().regex(/^[0-9a-f]{64}$/, "must be the digest that ListTools gave"),
});

export async function listTools(request: Request<"listTools">, call: Call): Promise<Answer<"listTools">> {
  const { server } = validate(z.object({ server: nameField }), request);
  return { servers: await call.toolServers.review(server, call.signal) };
}

export async function acceptTool(request: Request<"acceptTool">, call: Call): Promise<Answer<"acceptTool">> {
  const { name, digest } = validate(acceptanceSchema, request);
  await call.toolServers.accept({ name, digest, by: call.by }, call.signal);
  return { name, digest };
}
