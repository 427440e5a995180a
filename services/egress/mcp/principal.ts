import { hash, type KeyObject, randomUUID, sign } from "node:crypto";
import { originOf } from "../../../cells/proof/checkpoint.ts";
import type { ToolCaller } from "../../../cells/tools/servers.ts";

/** The key in a call's `_meta`. */
export const principalKey = "cloister/principal";

const lifetimeSeconds = 60;

export type SignedCall = { server: string; tool: string; canonicalArguments: string; caller: ToolCaller };

/** A compact JWT for one call. The log's key can sign it safely: a checkpoint has line breaks, and this has none. */
export function signPrincipal(cell: string, logKey: KeyObject, call: SignedCall): string {
  const { principal, label, receipt } = call.caller;
  const iat = Math.floor(Date.now() / 1000);
  const claims = {
    iss: originOf(cell),
    aud: call.server,
    sub: principal.user,
    workspace: principal.workspace,
    label,
    receipt,
    tool: call.tool,
    argumentsSha256: hash("sha256", call.canonicalArguments),
    iat,
    exp: iat + lifetimeSeconds,
    jti: randomUUID(),
  };
  const signed = [{ alg: "EdDSA", typ: "cloister-principal+jwt" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${sign(null, Buffer.from(signed), logKey).toString("base64url")}`;
}
