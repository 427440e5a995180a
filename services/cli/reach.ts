import { noticeOf } from "../../cells/turn/notice.ts";
import type { Who } from "../../cells/turn/site.ts";
import { welcome } from "../../cells/workspace/welcome.ts";
import type { Composition } from "../compose.ts";
import type { KeyHolder } from "../store/keys.ts";
import { type Caller, callerAt, callerOfHome } from "./chat/over-http.ts";
import { type Own, reachCell, type Target } from "./connect.ts";

/** Calls a workspace's home cell as one of its members. Where none is serving, the same API runs in this process. */
export function withCaller(
  target: Target,
  use: (call: Caller, embedded: boolean, own?: Own) => Promise<void>,
): Promise<void> {
  return reachCell(target, {
    overHttp: (door, own) => use(callerOfHome(door), false, own),
    async inProcess(parts, principal): Promise<void> {
      const { get, config } = parts;
      const [{ embedGateway }, context] = await Promise.all([import("../gateway/gateway.ts"), get("gateway")]);
      const holder: KeyHolder = {
        principal,
        key: `cli-${principal.id}`,
        agent: null,
        role: null,
        expiresAtMs: null,
        leasedUntilMs: null,
      };
      const { connect, close } = await embedGateway(config.http, {
        ...context,
        keys: { holderOf: async () => holder },
      });
      await use(callerAt({ url: "http://cell", key: "own", pipe: connect }), true, { parts, principal }).finally(close);
    },
    elsewhere: homeElsewhere,
  });
}

async function homeElsewhere({ get }: Composition, who: Who): Promise<string | undefined> {
  const cell = await get("cell");
  try {
    welcome(cell, who, "keep");
    return undefined;
  } catch (error) {
    return noticeOf(error).address;
  }
}

/** Sends `body` as JSON, and reads the answer as JSON. */
export async function callJson<Result>(call: Caller, method: string, path: string, body?: unknown): Promise<Result> {
  return (await (
    await call(path, { method, ...(body !== undefined && { body: JSON.stringify(body) }) })
  ).json()) as Result;
}
