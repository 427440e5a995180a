import { randomBytes } from "node:crypto";
import { digestOfText, type Entry, hashOf, textOfLink } from "../../cells/device/chain.ts";
import { stepsOf } from "../../cells/device/steps.ts";
import { signAs } from "../../cells/fabric/signed.ts";
import type { ShownMessage } from "../../cells/session/parts.ts";
import { sourceIds } from "../../cells/session/sources.ts";
import { canonical } from "../../cells/tools/arguments.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import type { Composition } from "../compose.ts";
import { signerOf } from "../fabric/ed25519.ts";
import { currentLogKey } from "../keys/signing-keys.ts";
import type { Store } from "../store/store.ts";

export type JournalledTurn = {
  principal: Principal;
  session: string;
  question: string;
  message: ShownMessage;
  relayed: boolean;
};

/**
 * Resolves once the message's steps are on disk. A step that is there already is passed over, and so is the last text
 * of a `running` message, which may still grow.
 */
export async function journalTurn({ get, config }: Composition, turn: JournalledTurn): Promise<void> {
  const { principal, session, question, message, relayed } = turn;
  const store = await get("store");
  // A crash can put another part in a lost one's place, so the mark covers what a step says.
  const marked = stepsOf(question, message, await decisionsIn(store, message)).map(({ kind, place, says }) => ({
    kind,
    says,
    mark: digestOfText(
      canonical([session, message.id, kind, place, kind === "question" || JSON.parse(JSON.stringify(says))]),
    ),
  }));
  const about = { user: principal.user, workspace: principal.workspace, session, message: message.id, relayed };
  for (;;) {
    let { last, known } = await store.stepsSoFar(marked.map(({ mark }) => mark));
    const fresh = marked.filter(({ mark }) => !known.includes(mark));
    if (fresh.length === 0) return;
    const sign = signerOf(currentLogKey(config));
    const steps = fresh.map(({ kind, says, mark }): { mark: string; entry: Entry } => {
      const words = JSON.stringify({ salt: randomBytes(16).toString("hex"), ...about, says });
      const link = {
        seq: (last?.seq ?? -1) + 1,
        atMs: Date.now(),
        kind,
        digest: digestOfText(words),
        previous: hashOf(last),
      };
      const { signature } = signAs("step", Buffer.from(textOfLink(link)), sign);
      last = { ...link, signature: Buffer.from(signature).toString("base64"), words };
      return { mark, entry: last };
    });
    const sources = sourceIds((await store.findSession(session))?.state.sources ?? []);
    if (await store.appendSteps({ principal: principal.id, session, sources, steps })) return;
  }
}

/** Without who decided, whose name erasure could not find here. A relayed turn's are kept by the fabric. */
async function decisionsIn(store: Store, { parts }: ShownMessage): Promise<Map<string, object>> {
  const decided = new Map<string, object>();
  for (const part of parts) {
    if (part.type !== "approval") continue;
    const found = await store.findDecision(part.decision);
    if (found) decided.set(part.callId, { decision: found.id, status: found.status, scope: found.scope });
  }
  return decided;
}
