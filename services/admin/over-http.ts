import { type DescMessage, fromBinary, fromJson, type JsonValue, toBinary, toJson } from "@bufbuild/protobuf";
import type { FastifyInstance } from "fastify";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { parseListen } from "../config/listen.ts";
import { bareKeyOf, type GatewayContext } from "../gateway/context.ts";
import { invalid, parseJson } from "../gateway/json-body.ts";
import { readBody } from "../gateway/read-body.ts";
import { isJwt } from "../signin/shapes.ts";
import { isLoopback, maxRequestMb } from "./listener.ts";

/** By default, only where whoever reaches this listener could as well bring the key to the gRPC one. */
export function requireAdminKeysAllowed({ http, admin }: CellConfig): void {
  const isLocal = (listen: string): boolean => isLoopback(parseListen(listen)?.host ?? "");
  const noWider = admin && (!isLocal(admin.listen) || (isLocal(http.listen) && !http.publicUrl));
  if (http.adminKeys ?? (noWider && !admin.tls?.clientCa)) return;
  const recovery = "Sign in with a link from `cloister console`, or set `http.adminKeys: true` in cell.yaml.";
  throw new Fault(notice("forbidden", "This cell takes no admin key or token over HTTP.", { recovery }));
}

/** The admin API's unary methods, in protobuf's JSON. */
export function registerAdminOverHttp(app: FastifyInstance, { config, credentials, admin }: GatewayContext): void {
  app.post<{ Params: { method: string } }>("/v1/admin/:method", async ({ headers, params, raw }, reply) => {
    const key = bareKeyOf(headers) ?? "";
    const identity = await credentials.identify(key);
    if (!identity) throw new Fault(notice("unauthenticated", "You are not signed in."));
    if (!identity.role)
      throw new Fault(notice("forbidden", "This is for operators and auditors.", { recovery: "Ask an operator." }));
    if (identity.byKey || isJwt(key)) requireAdminKeysAllowed(config);

    const { AdminService } = await import("../../proto/cloister/admin/v1/admin_pb.ts");
    const method = AdminService.methods.find(({ localName }) => localName === params.method);
    if (method?.methodKind !== "unary") throw new Fault(notice("not_found", "The admin API has no such unary method."));
    const gone = new AbortController();
    reply.header("cache-control", "no-store").raw.on("close", () => gone.abort());
    const read = async (): Promise<Uint8Array> =>
      encode(method.input, await readBody(raw, maxRequestMb * 2 ** 20, () => {}));
    let answer: JsonValue = {};
    for await (const bytes of (await admin()).run({ method: method.localName, key, read }, gone.signal))
      answer = toJson(method.output, fromBinary(method.output, bytes), { alwaysEmitImplicit: true });
    return answer;
  });
}

function encode(schema: DescMessage, body: Buffer): Uint8Array {
  const json = body.length > 0 ? parseJson(body) : {};
  try {
    return toBinary(schema, fromJson(schema, json as JsonValue));
  } catch (error) {
    throw invalid(`The body is not a ${schema.name}: ${(error as Error).message.slice(0, 300)}`);
  }
}
