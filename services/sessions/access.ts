import type { SessionMessage } from "../../cells/session/parts.ts";
import { shown, sourceIds } from "../../cells/session/sources.ts";
import type { Session } from "../../cells/session/state.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { welcome } from "../../cells/workspace/welcome.ts";
import type { RunnerParts } from "./runner.ts";

type Parts = Pick<RunnerParts, "cell" | "store" | "library">;

/** Someone else's session does not exist. */
export function own(session: Session | undefined, who: Principal): Session {
  if (session?.principal === who.id && !session.state.council) return session;
  throw new Fault(
    notice("not_found", "This user has no session of that id.", { recovery: "GET /v1/sessions lists them." }),
  );
}

export async function unreadableOf({ library }: Parts, who: Principal, ids: string[]): Promise<Set<string>> {
  const readable = ids.length > 0 ? await library.readable(who, ids) : new Map();
  return new Set(ids.filter((id) => !readable.has(id)));
}

export async function accessOf(
  parts: Parts,
  who: Principal,
  { state: { sources: spans } }: Session,
): Promise<Parameters<typeof shown>[1]> {
  const { policy, member } = welcome(parts.cell, who, "keep");
  return {
    spans,
    unreadable: await unreadableOf(parts, who, sourceIds(spans)),
    labels: policy.labels,
    clearance: member.clearance,
  };
}

/** Messages as their owner may see them now. They are read before the session, whose sources therefore cover them. */
export async function visible(
  parts: Parts,
  who: Principal,
  id: string,
  messages: SessionMessage[],
): Promise<SessionMessage[]> {
  // First, so that one who follows a session that has moved away is told where it is.
  welcome(parts.cell, who, "keep");
  const access = await accessOf(parts, who, own(await parts.store.findSession(id), who));
  return messages.map((message) => shown(message, access));
}
