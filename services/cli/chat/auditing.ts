import type { ShownMessage } from "../../../cells/session/parts.ts";
import type { Own } from "../connect.ts";
import { callJson } from "../reach.ts";
import type { Conversation, Watcher } from "./conversation.ts";

/** Puts a turn's steps in the journal as they are saved, so that a mission that is killed loses none. */
export function auditing({ parts, principal }: Own, from: Conversation, question: string, relayed: boolean): Watcher {
  return async (event) => {
    if (event.type !== "end" && !(event.type === "part" && event.value.type === "tool_result")) return;
    const session = from.id as string;
    const saved = async (): Promise<ShownMessage[]> =>
      (await callJson<{ messages: ShownMessage[] }>(from.call, "GET", `/sessions/${session}?limit=1`)).messages;
    const [message] = event.type === "end" ? [event.message] : await saved();
    if (message)
      await (await import("../../device/journal.ts")).journalTurn(parts, {
        principal,
        session,
        question,
        message,
        relayed,
      });
    if (relayed && event.type === "end") await (await import("../../device/sync.ts")).syncQuietly(parts);
  };
}
